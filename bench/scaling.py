"""Peak memory and time of `fmcore sample` as the job grows: python -m bench.scaling [QUALITY]

The larger job needs 6 GB of temporary disk space.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
from pyarrow import csv, parquet

import fmcore

from .records import record_result

# A child's peak includes its parent's memory at the fork, so the child reports its own.
SCRIPT = """
import atexit, pathlib, sys
from fmcore.cli.app import main
status_path = pathlib.Path(sys.argv.pop(1))
atexit.register(lambda: status_path.write_text(pathlib.Path("/proc/self/status").read_text()))
main()
"""


def measure_job(dataset_count, quality, directory):
    source, output, status = (
        Path(directory, name) for name in ("input.csv", "draws.parquet", "status")
    )
    csv.write_csv(pa.table(fmcore.problems.seir().simulate(dataset_count, seed=0)[1]), source)
    arguments = [status, "sample", "seir", source, "-o", output, "--quality", quality]
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", SCRIPT, *arguments], check=True)
    seconds = time.perf_counter() - start
    megabytes = int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return {"draws": parquet.read_metadata(output).num_rows, "seconds": seconds, "MB": megabytes}


if __name__ == "__main__":
    quality = (sys.argv[1:] or ["standard"])[0]
    with tempfile.TemporaryDirectory() as directory:
        for dataset_count in (10**4, 10**5):
            record_result(
                "scaling",
                f"{dataset_count} datasets, {quality}",
                measure_job(dataset_count, quality, directory),
            )
