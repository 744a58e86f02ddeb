"""The two credit tables of Yan & Zhang (2022), "Margin-distancing for safe model explanation".

The paper does not state its features. Credit Card Default gets those of Ustun, Spangher & Liu
(2019), "Actionable recourse in linear classification".
"""

import http.client
import shutil
import urllib.request
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore._files import atomic_path, download_directory
from vsexplore.errors import VsexploreError
from vsexplore.tables.reading import read_table

_TAIWAN_DOLLARS_PER_US_DOLLAR = 32.75

_GMSC_URL = "https://data.openml.org/datasets/0004/46929/dataset_46929.pq"
_GMSC_FEATURES = (
    "RevolvingUtilizationOfUnsecuredLines",
    "age",
    "NumberOfTime30-59DaysPastDueNotWorse",
    "DebtRatio",
    "MonthlyIncome",
    "NumberOfOpenCreditLinesAndLoans",
    "NumberOfTimes90DaysLate",
    "NumberRealEstateLoansOrLines",
    "NumberOfTime60-89DaysPastDueNotWorse",
    "NumberOfDependents",
)
# Kaggle codes the outcome 0 or 1 under the first name, OpenML No or Yes under the second.
_GMSC_OUTCOMES = ("SeriousDlqin2yrs", "FinancialDistressNextTwoYears")
_GMSC_CODES = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "no": 0, "yes": 1}


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table of applicants. `X`, `outcome` and `groups` share one index.

    `X` holds the model's features in original units. `outcome` is 1 for default, which is
    unfavourable. `groups` holds readable labels. `balanced` says that defaults are so rare that
    reference models should use a class-balanced loss.
    """

    name: str
    X: pd.DataFrame
    outcome: pd.Series | None
    groups: pd.DataFrame | None
    balanced: bool = False


def credit_default() -> Dataset:
    """Default of Credit Card Clients (Yeh & Lien 2009): 30,000 rows, 11 features, US dollars."""
    clients = bundled_clients()
    groups = {
        "sex": clients["SEX"].map({1: "male", 2: "female"}),
        "age_band": _age_band(clients["AGE"]),
        "marriage": clients["MARRIAGE"].map({0: "other", 1: "married", 2: "single", 3: "other"}),
    }
    outcome = clients["default payment next month"].rename("default")
    return Dataset("credit_default", _credit_features(clients), outcome, pd.DataFrame(groups))


def give_me_some_credit(path: str | Path | None = None) -> Dataset:
    """Kaggle's Give Me Some Credit without its incomplete rows: 120,269 rows, 10 features.

    `path` is Kaggle's `cs-training.csv` or OpenML's copy (id 46929). Without it, OpenML's copy is
    downloaded once into the cache.
    """
    if path is not None:
        return _gmsc_from(Path(path))
    cached = download_directory() / "give_me_some_credit.parquet"
    try:
        return _gmsc_from(cached)
    except VsexploreError:  # not downloaded yet, or damaged since
        return _download_gmsc(cached)


def bundled_clients() -> pd.DataFrame:
    with (resources.files("vsexplore.data") / "credit_default.csv.gz").open("rb") as file:
        return pd.read_csv(file, compression="gzip")


def _credit_features(clients: pd.DataFrame) -> pd.DataFrame:
    def dollars(columns: list[str]) -> np.ndarray:
        return (clients[columns].to_numpy() / _TAIWAN_DOLLARS_PER_US_DOLLAR).round(-1)

    # Each is shaped (clients, 6 months), latest month first.
    bills = dollars([f"BILL_AMT{month}" for month in range(1, 7)])
    payments = dollars([f"PAY_AMT{month}" for month in range(1, 7)])
    months_late = clients[[f"PAY_{month}" for month in (0, 2, 3, 4, 5, 6)]].to_numpy().clip(min=0)
    share_of_limit = bills / dollars(["LIMIT_BAL"])
    late_run_starts = np.diff((months_late > 0).astype(int), axis=1, prepend=0) == 1

    features = {
        "EducationLevel": clients["EDUCATION"].map({1: 3, 2: 2, 3: 1}).fillna(0),
        "MaxBillAmountOverLast6Months": bills.max(axis=1).clip(min=0),
        "MaxPaymentAmountOverLast6Months": payments.max(axis=1),
        "MonthsWithZeroBalanceOverLast6Months": (payments > bills).sum(axis=1),
        "MonthsWithLowSpendingOverLast6Months": (share_of_limit < 0.2).sum(axis=1),
        "MonthsWithHighSpendingOverLast6Months": (share_of_limit > 0.8).sum(axis=1),
        "MostRecentBillAmount": bills[:, 0].clip(min=0),
        "MostRecentPaymentAmount": payments[:, 0],
        "TotalOverdueCounts": late_run_starts.sum(axis=1),
        "TotalMonthsOverdue": months_late.sum(axis=1),
        "HistoryOfOverduePayments": months_late.any(axis=1),
    }
    return pd.DataFrame(features, index=clients.index).astype("int64")


def _age_band(age: pd.Series) -> pd.Series:
    labels = ["under 25", "25 to 39", "40 to 59", "60 and over"]
    return pd.cut(age, [-np.inf, 25, 40, 60, np.inf], right=False, labels=labels)


def _gmsc_from(path: Path) -> Dataset:
    table = read_table(path)
    spelling = {name.lower(): name for name in (*_GMSC_FEATURES, *_GMSC_OUTCOMES)}
    table = table.rename(columns=lambda name: spelling.get(name.lower(), name))
    target = next((name for name in _GMSC_OUTCOMES if name in table), _GMSC_OUTCOMES[0])
    wanted = [*_GMSC_FEATURES, target]
    remedy = "Give Kaggle's cs-training.csv, or OpenML's data set 46929."

    if unusable := [name for name in wanted if list(table.columns).count(name) != 1]:
        raise VsexploreError(f"{path} needs one each of the columns {listing(unusable)}. {remedy}")
    table = table[wanted].dropna()
    if table.empty:
        raise VsexploreError(f"{path} has no row with all features and an outcome. {remedy}")
    if text := [name for name in _GMSC_FEATURES if not pd.api.types.is_numeric_dtype(table[name])]:
        raise VsexploreError(f"{path} has text in the columns {listing(text)}. {remedy}")
    outcome = table[target].astype(str).str.lower().map(_GMSC_CODES)
    if outcome.isna().any():
        strange = listing(table[target][outcome.isna()].unique())
        raise VsexploreError(f"{target} in {path} must be 0, 1, No or Yes, not {strange}. {remedy}")

    X = table[list(_GMSC_FEATURES)].astype("float64")
    groups = pd.DataFrame({"age_band": _age_band(X["age"])})
    outcome = outcome.astype("int64").rename("default")
    return Dataset("give_me_some_credit", X, outcome, groups, balanced=True)


def _download_gmsc(destination: Path) -> Dataset:
    try:
        with atomic_path(destination) as scratch:
            with urllib.request.urlopen(_GMSC_URL, timeout=30) as reply, scratch.open("wb") as file:
                shutil.copyfileobj(reply, file)
            # Read before it is kept, so that half a file or a proxy's page is never cached.
            return _gmsc_from(scratch)
    except (OSError, http.client.HTTPException, VsexploreError) as error:
        cause = "the reply was not that table" if isinstance(error, VsexploreError) else error
        raise VsexploreError(
            f"Give Me Some Credit could not be downloaded into {destination.parent} ({cause}). "
            f"If this machine is offline, fetch {_GMSC_URL} or Kaggle's cs-training.csv on "
            "another, and give its path: data.path=FILE, or give_me_some_credit(path) in Python."
        ) from error
