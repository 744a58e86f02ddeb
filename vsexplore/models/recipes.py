"""An unfitted copy of a model's classifier, ready to learn decisions in place of outcomes."""

from typing import Any

import numpy as np

from vsexplore.models.structure import is_booster, library_of

_VARIED = (
    "C", "alpha", "depth", "gamma", "learning_rate", "max_depth", "max_leaf_nodes",
    "min_child_samples", "min_samples_leaf", "n_neighbors", "num_leaves", "reg_lambda",
)  # fmt: skip
# These belong to the outcomes, or need a validation set.
_UNSET = {
    "auto_class_weights", "base_score", "callbacks", "class_names", "class_weight", "class_weights",
    "classes_count", "num_class", "scale_pos_weight", "is_unbalance",
}  # fmt: skip
_EARLY_STOPPING = {
    "early_stopping", "early_stopping_round", "early_stopping_rounds", "n_iter_no_change",
    "od_pval", "od_type", "od_wait", "use_best_model", "best_model_min_trees",
}  # fmt: skip
_CATBOOST_OUTPUT = {"verbose", "silent", "logging_level", "verbose_eval", "train_dir"}


def recipe_of(final: Any) -> Any:
    """Raises whatever the estimator does if it cannot be cloned."""
    from sklearn.base import clone

    if is_booster(final):
        return _booster_recipe(final)
    if library_of(final) == "catboost":
        return _catboost_recipe(final)
    recipe = clone(final)
    # A frozen estimator's clone is itself, so the copy would hold the production model.
    while frozen := [
        (name, part)
        for name, part in recipe.get_params().items()
        if type(part).__name__ == "FrozenEstimator"
    ]:
        name, part = frozen[0]
        recipe.set_params(**{name: clone(part.estimator)})
    parameters, changes = recipe.get_params(), dict[str, Any]()
    for name, value in parameters.items():
        owner, _, own_name = name.rpartition("__")
        library = library_of(parameters[owner] if owner else recipe)
        boosts = library in ("lightgbm", "xgboost")
        if own_name == "class_weight" or (boosts and own_name in _UNSET | _EARLY_STOPPING):
            changes[name] = None
        elif own_name == "monotonic_cst" and f"{name.removesuffix(own_name)}splitter" in parameters:
            changes[name] = None  # a lone tree's first split would cap all that lies below it
        elif own_name == "early_stopping":
            changes[name] = False
        elif own_name == "n_jobs" and (boosts or value is not None):
            changes[name] = 1
        elif own_name == "objective" and boosts and str(value).startswith("multi"):
            changes[name] = "binary" if library == "lightgbm" else "binary:logistic"
    if library_of(recipe) == "lightgbm":
        changes["verbose"] = -1
    return recipe.set_params(**changes)


def fresh_clone(recipe: Any, rng: np.random.Generator, vary_hyperparameters: bool) -> Any:
    from sklearn.base import clone

    changes: dict[str, Any] = {}
    for name, value in recipe.get_params().items():
        own_name = name.rpartition("__")[2]
        if own_name == "random_state":
            changes[name] = int(rng.integers(2**31))
        elif vary_hyperparameters and own_name in _VARIED and _is_positive(value):
            scaled = value * 2 ** rng.uniform(-1, 1)
            least = 2 if "leaves" in own_name or "nodes" in own_name else 1
            changes[name] = max(least, round(scaled)) if isinstance(value, int) else scaled
    if library_of(recipe) == "catboost":  # scikit-learn cannot clone it with cat_features
        return type(recipe)(**recipe.get_params() | changes)
    return clone(recipe).set_params(**changes)


def _is_positive(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and value > 0


def _catboost_recipe(model: Any) -> Any:
    dropped = _UNSET | _EARLY_STOPPING | _CATBOOST_OUTPUT
    dropped |= {"random_seed", "loss_function", "objective", "eval_metric"}
    kept = {name: value for name, value in model.get_params().items() if name not in dropped}
    ours = {"random_state": 0, "thread_count": 1, "allow_writing_files": False, "silent": True}
    return type(model)(**kept | ours | {"cat_features": model.get_cat_feature_indices()})


def _booster_recipe(booster: Any) -> Any:
    """An unfitted classifier with as many trees as a bare booster has."""
    if library_of(booster) == "xgboost":
        from xgboost import XGBClassifier

        rounds = booster.num_boosted_rounds()
        return XGBClassifier(n_estimators=rounds, enable_categorical=True, n_jobs=1)
    from lightgbm import LGBMClassifier

    shape = ("num_leaves", "learning_rate", "max_depth")
    known = {name: booster.params[name] for name in shape if name in booster.params}
    return LGBMClassifier(n_estimators=booster.current_iteration(), verbose=-1, n_jobs=1, **known)
