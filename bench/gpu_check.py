"""Test and time the GPU path within eight minutes.

    PYTHONPATH=.:kernels:export python -m bench.gpu_check -o bench/results/gpu.json

With --rehearse, a dry run, it runs the cases at a tiny size in Triton's interpreter. Cases run in a
worker process, which restarts after a failure, since a CUDA error invalidates its whole process.
"""

import argparse
import json
import multiprocessing
import os
import sys
import time
import traceback
from datetime import date
from pathlib import Path

CASE_TIMEOUT_SECONDS = 120


def run_worker(start_index, is_dry_run, connection):
    from .gpu_cases import list_cases

    cases = list_cases(is_dry_run)
    connection.send(list(cases))
    for case in list(cases.values())[start_index:]:
        try:
            connection.send(case())
        except Exception:
            connection.send({"error": traceback.format_exc(limit=-4)})
            return


def supervise_cases(worker, is_dry_run, timeout_seconds):
    """Yield each case's name and result. A case that crashes or hangs affects no other."""
    deadline, names, finished_count = time.monotonic() + timeout_seconds, None, 0
    context = multiprocessing.get_context("spawn")

    def receive_message(connection):
        try:
            if connection.poll(max(min(CASE_TIMEOUT_SECONDS, deadline - time.monotonic()), 0)):
                return connection.recv()
        except EOFError:
            return {"error": "the worker exited"}
        return {"error": "timeout"}

    while names is None or finished_count < len(names):
        if names is not None and time.monotonic() > deadline:
            yield from ((name, {"error": "timeout"}) for name in names[finished_count:])
            return
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=worker, args=(finished_count, is_dry_run, sender))
        process.start()
        sender.close()
        try:
            if isinstance(names := receive_message(receiver), dict):
                yield "start", names
                return
            for name in names[finished_count:]:
                result, finished_count = receive_message(receiver), finished_count + 1
                yield name, result
                if "error" in result:
                    break
        finally:
            process.kill()
            process.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--rehearse", action="store_true")
    parser.add_argument("--timeout", type=float, default=450)
    options = parser.parse_args()
    if options.rehearse:
        os.environ.update(TRITON_INTERPRET="1", CUDA_VISIBLE_DEVICES="")
    options.output.parent.mkdir(parents=True, exist_ok=True)
    results = {}
    report = {"date": str(date.today()), "dry run": options.rehearse, "results": results}
    for name, result in supervise_cases(run_worker, options.rehearse, options.timeout):
        results[name] = result
        print(name, json.dumps(result), flush=True)
        options.output.write_text(json.dumps(report, indent=1) + "\n")
    failures = [name for name, result in results.items() if "error" in result]
    sys.exit(f"failed: {', '.join(failures)}" if failures else 0)


if __name__ == "__main__":
    main()
