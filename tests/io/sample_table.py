"""One table of two datasets, which the tests store in each container and binary format."""

import numpy as np
import pandas as pd

COLUMNS = {"t": [1.25, 2, 1.25, 2], "I": [2.5, 11.5, 5, 14], "R": [0.5, 2.25, 2, 9]}
FRAME = pd.DataFrame({"dataset": ["007", "007", "7", "7"]} | COLUMNS)


def assert_matches_frame(observations, ids=("007", "7")):
    np.testing.assert_array_equal(observations.rows, FRAME[list(COLUMNS)])
    assert observations.ids.to_pylist() == list(ids)
    assert observations.lengths.tolist() == [2, 2]
