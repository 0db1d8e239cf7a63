"""Approximate multipliers for PyTorch models: a thin layer on Lutra's C++ library."""

# LibTorch must be loaded before the extension, which then binds to this copy of it.
import torch  # noqa: F401

from ._core import InputError, Multiplier, __version__
from .calibration import calibrate
from .commands import command, simulate
from .gemm import table_gemm
from .inference import frozen
from .jobs import design, export
from .layer import Integers, Layer
from .structure import Structure, map_structure, other_parameters, power, theta_parameters
from .swapping import approximate

__all__ = [
    "InputError",
    "Integers",
    "Layer",
    "Multiplier",
    "Structure",
    "__version__",
    "approximate",
    "calibrate",
    "command",
    "design",
    "export",
    "frozen",
    "map_structure",
    "other_parameters",
    "power",
    "simulate",
    "table_gemm",
    "theta_parameters",
]
