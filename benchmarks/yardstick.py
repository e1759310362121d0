"""Score a synthetic table with pandas and scikit-learn alone, the same way for every tool."""

import itertools

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

_BINS = 10


def binned(table: pd.DataFrame, like: pd.DataFrame) -> pd.DataFrame:
    """Put numbers in 10 equal bins over the range that they have in `like`."""
    columns = {}
    for name in like:
        column = table[name]
        if pd.api.types.is_numeric_dtype(like[name]):
            low, span = like[name].min(), (like[name].max() - like[name].min()) or 1
            column = np.floor((column.astype(float) - low) / span * _BINS).clip(0, _BINS - 1)
        columns[name] = column.astype("str").fillna("?")
    return pd.DataFrame(columns)


def pair_distance(real: pd.DataFrame, synthetic: pd.DataFrame) -> float:
    """Return the mean total variation distance over all pairs of columns."""
    both = pd.concat([binned(real, real), binned(synthetic, real)])
    codes = [pd.factorize(both[name])[0] for name in both]
    signs = np.repeat([1 / len(real), -1 / len(synthetic)], [len(real), len(synthetic)])
    gaps = (np.bincount(a * (b.max() + 1) + b, signs) for a, b in itertools.combinations(codes, 2))
    return float(np.mean([np.abs(gap).sum() / 2 for gap in gaps]))


def predictions(
    train: pd.DataFrame, test: pd.DataFrame, real: pd.DataFrame, target: str
) -> np.ndarray:
    """Predict the test rows by a logistic regression on one-hot columns."""
    labels, like = train[target].astype("str").to_numpy(), real.drop(columns=target)
    if len(set(labels)) == 1:
        return np.full(len(test), labels[0])
    encoder = OneHotEncoder(handle_unknown="ignore")
    classifier = LogisticRegression(solver="newton-cg")
    classifier.fit(encoder.fit_transform(binned(train, like)), labels)
    return classifier.predict(encoder.transform(binned(test, like)))


def worst_share_gap(real: pd.DataFrame, synthetic: pd.DataFrame, columns: list[str]) -> float:
    """Return the largest gap between a value's real and synthetic shares, in any one column."""
    real_shares, shares = (
        pd.concat({name: table[name].fillna("?").value_counts(normalize=True) for name in columns})
        for table in (real, synthetic)
    )
    return float(real_shares.sub(shares, fill_value=0).abs().max())


def worst_size_error(
    real: pd.DataFrame, synthetic: pd.DataFrame, columns: list[str], least_rows: int = 100
) -> float:
    """Return the largest relative error in the share of a group with enough real rows."""
    sizes, made = (table[columns].fillna("?").value_counts() for table in (real, synthetic))
    sizes = sizes[sizes >= least_rows]
    made = made.reindex(sizes.index, fill_value=0) * len(real) / len(synthetic)
    return float((made / sizes - 1).abs().max())
