"""What every model shares: input checks, scaling, progress, prediction and the model file."""

from pyneuro._base import runtime as runtime  # makes the pool known to threadpoolctl
