import os
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

__version__: str

class InputError(ValueError): ...

class Multiplier:
    @staticmethod
    def load(
        path: str | os.PathLike[str],
        *,
        signed: bool | None = None,
        swap_operands: bool = False,
        top: str = "",
    ) -> Multiplier: ...
    @staticmethod
    def generate(bits: int | str = 8, *, truncate: int = 0, signed: bool = False) -> Multiplier: ...
    @staticmethod
    def from_table(
        table: ArrayLike, *, signed: bool = False, name: str = "table"
    ) -> Multiplier: ...
    @staticmethod
    def from_theta(theta: Sequence[float], bits: int | str = 8) -> Multiplier: ...
    @property
    def name(self) -> str: ...
    @property
    def bits(self) -> tuple[int, int]: ...
    @property
    def signed(self) -> bool: ...
    @property
    def has_circuit(self) -> bool: ...
    def table(self) -> NDArray[np.int32]: ...
    def errors(self) -> dict[str, float]: ...
    def save(self, path: str | os.PathLike[str]) -> None: ...

class PackedTable:
    def __init__(self, multiplier: Multiplier) -> None: ...
    def gemm(
        self, activations: NDArray[np.uint8], weights: NDArray[np.uint8]
    ) -> NDArray[np.int32]: ...

class FrozenLayer:
    def run(self, x: Tensor) -> Tensor: ...

class FittedLayer:
    tensors: list[Tensor]
    x_zero: int
    output: Tensor

class LayerState:
    def __init__(
        self, tensors: list[Tensor], theta: Tensor | None, settings: list[int]
    ) -> None: ...
    def freeze(self) -> FrozenLayer: ...
    def integers(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]: ...
    def refit(
        self, multiplier: Multiplier, plain: bool, x: Tensor, wanted: Tensor
    ) -> FittedLayer: ...

def keep_freed_memory() -> None: ...
def choose_layers(names: list[str], include: list[str], exclude: list[str]) -> list[str]: ...
def layer_tables(multiplier: Multiplier, plain: bool) -> tuple[Tensor, Tensor]: ...
def float_conv(x: Tensor, weight: Tensor, bias: Tensor, settings: list[int]) -> Tensor: ...
def fit_layer(
    weight: Tensor,
    bias: Tensor,
    settings: list[int],
    multiplier: Multiplier,
    x: Tensor,
    wanted: Tensor,
    compensate: bool,
) -> FittedLayer: ...
def starting_theta(bits: tuple[int, int], columns: int | None) -> Tensor: ...
def column_savings(bits: tuple[int, int], columns: int, multiplications: list[float]) -> Tensor: ...

class Team:
    def __init__(
        self,
        rank: int = 0,
        size: int = 1,
        sum: Callable[[Tensor], None] | None = None,
        take_from_leader: Callable[[Tensor], None] | None = None,
    ) -> None: ...

class Examples:
    def __init__(
        self,
        size: int,
        inputs: Callable[[list[int], int | None], list[Tensor]],
        labels: Callable[[list[int]], Tensor],
    ) -> None: ...

class ModuleData:
    def __init__(
        self,
        sets: list[Examples],
        fingerprints: list[str],
        classifies: bool,
        loss: Callable[[Tensor, Tensor], Tensor] | None,
        score: Callable[[Tensor, Tensor], Tensor] | None,
    ) -> None: ...

def run_program(arguments: list[str], team: Team) -> int: ...
def call_command(arguments: list[str]) -> str: ...
def design(arguments: list[str], data: ModuleData, team: Team) -> str: ...
def export_design(
    arguments: list[str],
    data: ModuleData,
    products: os.PathLike[str],
    layers: list[tuple[LayerState, Multiplier, bool, bool]],
) -> str: ...
