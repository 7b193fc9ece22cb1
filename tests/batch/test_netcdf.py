import os
import subprocess
import sys

import numpy as np
import pytest


@pytest.mark.parametrize("chunk_size", [130, 1000])
def test_arviz_reads_file(seir, seir_observations, tmp_path, chunk_size):
    import arviz

    seir.sample_to(path := tmp_path / "draws.nc", seir_observations, 300, seed=1, chunk=chunk_size)
    actual = arviz.from_netcdf(path).posterior
    expected = seir.sample(seir_observations, 300, seed=1).to_xarray()
    assert actual["dataset"].values.tolist() == ["a", "b"]
    assert actual["draw"].values.tolist() == list(range(300))
    for name in seir.names:
        np.testing.assert_allclose(actual[name], expected[name], atol=1e-4)


FILE_SIZE_LIMIT_SCRIPT = """
import resource, sys, fmcore
posterior = fmcore.load("seir")
table = posterior.problem.simulate(40, seed=0)[1]
table["dataset"] = [f"p{row}" for row in range(len(table["t"]))]
posterior.sample(table, 1)  # writes the kernel cache before the limit applies
for max_bytes in (100, 3000, 20_000, 400_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, resource.RLIM_INFINITY))
    try:
        posterior.sample_to(sys.argv[1], table, 100)
    except OSError as error:
        print(error)
"""


@pytest.mark.skipif(os.name == "nt", reason="needs a file size limit")
def test_write_error_raises_and_leaves_no_file(tmp_path):
    command = [sys.executable, "-c", FILE_SIZE_LIMIT_SCRIPT, tmp_path / "draws.nc"]
    assert subprocess.check_output(command).count(b"cannot write") == 4
    assert not list(tmp_path.iterdir())
