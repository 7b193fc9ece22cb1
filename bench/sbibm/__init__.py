"""The public benchmark of Lueckmann et al. (2021), arXiv:2101.04653."""
