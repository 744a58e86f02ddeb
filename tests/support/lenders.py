"""Real lending tables, each with a logistic pipeline or LightGBM on all its columns."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import vsexplore as vs

CODES = [-9, -8, -7]
SIGNS = {
    "hmeq": dict.fromkeys(["CLAGE", "YOJ"], "up")
    | dict.fromkeys(["DEBTINC", "DELINQ", "DEROG", "NINQ"], "down"),
    "heloc": dict.fromkeys(["ExternalRiskEstimate", "AverageMInFile"], "up")
    | dict.fromkeys(["PercentTradesNeverDelq", "MSinceMostRecentInqexcl7days"], "up")
    | dict.fromkeys(["NetFractionRevolvingBurden", "NumInqLast6M"], "down"),
}


def lender(name, shared, kind="logistic"):
    """The wrapped model, which refuses the riskiest 30%; the table; and its feature space."""
    X, space = vs.read_table(shared(f"data/{name}.csv.gz")), vs.FeatureSpace()
    if name == "hmeq":
        defaults = X.pop("BAD")
    elif name == "heloc":
        defaults = X.pop("RiskPerformance") == "Bad"
        space = vs.FeatureSpace(special=dict.fromkeys(X, CODES))
    else:
        defaults, X = X.iloc[:, -1], X.filter(regex="LIMIT|AMT|PAY_")
    numbers = list(X.select_dtypes("number"))
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers), remainder=OneHotEncoder()
    )
    fitted = make_pipeline(prepare, LogisticRegression(max_iter=1000))
    if kind == "lightgbm":
        from lightgbm import LGBMClassifier

        fitted = make_pipeline(prepare, LGBMClassifier(n_jobs=1, verbose=-1))
    fitted.fit(X, defaults.astype(int))
    cutoff = float(np.quantile(fitted.predict_proba(X)[:, 1], 0.7))
    return vs.wrap(fitted, favourable=0, cutoff=cutoff), X, space
