import pytest

import fmcore


@pytest.fixture(scope="package")
def table():
    """40 simulated `seir` datasets, with the ids 0 to 39."""
    return fmcore.problems.seir().simulate(40, seed=0)[1]


@pytest.fixture(scope="package")
def expected_draws(seir, table):
    return seir.sample(table, 300, seed=1)
