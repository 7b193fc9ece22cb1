"""Train one baseline ahead of the benchmarks: python -m bench.baselines PROBLEM NAME [MINUTES]"""

import sys

from .registry import BASELINES, load_baseline

problem, keyword, *minutes = sys.argv[1:]
name = next(name for name in BASELINES if keyword.lower() in name.lower())
print(f"{name}: {load_baseline(problem, name, *map(float, minutes)).minutes:.1f} minutes")
