"""The table GEMM, on NumPy arrays."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._core import InputError, Multiplier

# Simulating and packing a table takes longer than a small product.
_packed = lru_cache(maxsize=16)(_core.PackedTable)


def _codes(operands: ArrayLike, bits: int, signed: bool, name: str) -> NDArray[np.uint8]:
    values = np.asarray(operands)
    if values.dtype.kind not in "iub":
        raise TypeError(f"the {name} must be integers, not {values.dtype}")
    if values.ndim != 2 or values.size == 0:
        raise InputError(f"the {name} must be a matrix, not of shape {values.shape}")
    byte = np.int8 if signed else np.uint8
    if bits < 8 or values.dtype != byte:
        lowest = -(2 ** (bits - 1)) if signed else 0
        highest = lowest + 2**bits - 1
        for value in [values.max()] if values.dtype.kind == "u" else [values.min(), values.max()]:
            if not lowest <= int(value) <= highest:
                raise InputError(
                    f"the multiplier's {name} run from {lowest} to {highest}, and one is {value}"
                )
    codes = np.ascontiguousarray(values, byte).view(np.uint8)
    return codes & np.uint8(2**bits - 1) if signed and bits < 8 else codes


def table_gemm(
    multiplier: Multiplier, activations: ArrayLike, weights: ArrayLike
) -> NDArray[np.int32]:
    """activations @ weights.T, with every product made by the multiplier.

    Row-major uint8 arrays, or int8 for a signed multiplier, need no conversion.
    """
    table = _packed(multiplier)
    (weight_bits, activation_bits), signed = multiplier.bits, multiplier.signed
    return table.gemm(
        _codes(activations, activation_bits, signed, "activations"),
        _codes(weights, weight_bits, signed, "weights"),
    )
