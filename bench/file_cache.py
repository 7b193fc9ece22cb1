"""The directory of trained models, references and downloads that benchmarks reuse."""

from pathlib import Path

CACHE_DIRECTORY = Path(__file__).parent / "cache"


def get_cache_path(name):
    CACHE_DIRECTORY.mkdir(exist_ok=True)
    return CACHE_DIRECTORY / name
