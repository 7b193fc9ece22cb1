"""Write the files in this directory. Run it with commit a7ad75f on the Python path."""

import contextlib
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import stats

import fmcore

DIRECTORY = Path(__file__).parent
TRAIN_OPTIONS = {"seed": 0, "progress": False, "width": 32, "layers": 1, "device": "cpu"}
CHECKPOINT_OPTIONS = TRAIN_OPTIONS | {"simulations": 3000, "steps": 300}
BATCH_OPTIONS = {"n": 50, "chunk": 100, "backend": "cpu", "progress": False}
OBSERVATIONS = {
    "dataset": np.arange(8).repeat(3),
    "t": np.tile([-0.75, 0.125, 0.875], 8),
    "y": np.tile([-0.25, 0.5, 1.25], 8) + np.arange(8).repeat(3) / 8,
}


def build_problem(**overrides):
    """y = a + b t + noise, with standard normal a and b."""
    fields = {
        "parameters": {"a": stats.norm(), "b": stats.norm()},
        "design": {"t": stats.uniform(-1, 2)},
        "simulate": lambda a, b, t: a + b * t,
        "observed": {"y": 0.3},
        "readings": (1, 4),
    }
    return fmcore.Problem(**fields | overrides)


@contextlib.contextmanager
def interrupt_after(owner, name, call_count):
    """Raise KeyboardInterrupt from `owner.name` once it has returned `call_count` times."""
    function, calls = getattr(owner, name), iter(range(call_count))

    def call(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return function(*arguments)

    with patch.object(owner, name, call), contextlib.suppress(KeyboardInterrupt):
        yield


def main():
    from fmcore.answering import Answerer

    from fmcore.training import fit

    posterior = fmcore.train(build_problem(), steps=1500, **TRAIN_OPTIONS)
    posterior.save(DIRECTORY / "line.fm")
    samplers = {"standard": {}, "fast": {"quality": "fast"}, "flow": {"steps": 4}}
    draws = {
        name: posterior.sample(OBSERVATIONS, 50, seed=7, backend="cpu", **options).values
        for name, options in samplers.items()
    }
    np.savez(DIRECTORY / "draws.npz", **draws)
    with interrupt_after(fit, "rate", 250):
        checkpoint = DIRECTORY / "line.fm.checkpoint"
        fmcore.train(build_problem(), checkpoint=checkpoint, **CHECKPOINT_OPTIONS)
    for name, summary in (("draws.npy", False), ("summary.csv", True)):
        with interrupt_after(Answerer, "answer", 2):
            posterior.sample_to(
                DIRECTORY / name, OBSERVATIONS, seed=7, summary=summary, **BATCH_OPTIONS
            )


if __name__ == "__main__":
    main()
