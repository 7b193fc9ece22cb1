"""The benchmark's data files, read from its wheel. None of its code is installed or run."""

import bz2
import io
import subprocess
import sys
import zipfile

import numpy as np
import torch

from ..file_cache import get_cache_path


def read_observation(task, number):
    return _parse_table(_read_member(task, f"num_observation_{number}/observation.csv"))


def read_reference(task, number):
    name = f"num_observation_{number}/reference_posterior_samples.csv.bz2"
    return _parse_table(bz2.decompress(_read_member(task, name)))


def read_tensor(task, name):
    return torch.load(io.BytesIO(_read_member(task, name)), weights_only=True).double().numpy()


def _parse_table(text):
    return np.loadtxt(io.BytesIO(text), delimiter=",", skiprows=1)


def _read_member(task, name):
    wheel = get_cache_path("sbibm-1.1.0-py2.py3-none-any.whl")
    if not wheel.exists():
        options = ["--no-deps", "--only-binary", ":all:", "--dest", wheel.parent]
        subprocess.check_call([sys.executable, "-m", "pip", "download", *options, "sbibm==1.1.0"])
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(f"sbibm/tasks/{task}/files/{name}")
