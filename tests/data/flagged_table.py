"""Two `seir` datasets. The OOD detector flags the second, because its `R` decreases."""

FLAGGED_TABLE = {
    "dataset": ["typical"] * 3 + ["atypical"] * 3,
    "t": [1.2, 2, 2.8] * 2,
    "I": [2, 11, 18] * 2,
    "R": [0.4, 2.2, 12.5, 9, 2.2, 5],
}
