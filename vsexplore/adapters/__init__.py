"""One file for each library whose models can be studied. Importing a file registers its adapter."""

from vsexplore.adapters import (
    catboost,
    ebm,
    lightgbm,
    onnx,
    optbinning,
    pytorch,
    scikit_learn,
    statsmodels,
    xgboost,
)
