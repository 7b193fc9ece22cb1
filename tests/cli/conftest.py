from functools import partial

import pandas as pd
import pytest

from tests.cli.helpers import run_command


@pytest.fixture
def run_fmcore(tmp_path, seir_observations):
    """Run `fmcore` in `tmp_path`, which holds `seir_observations` as data.csv."""
    pd.DataFrame(seir_observations).to_csv(tmp_path / "data.csv", index=False)
    return partial(run_command, directory=tmp_path)
