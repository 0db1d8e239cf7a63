"""Fitting a model's layers in the order in which they run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from . import _core
from ._core import InputError
from .data import as_inputs
from .layer import Layer, evaluating
from .team import is_distributed, take_from_leader

# One batch, as a tensor or as the model's positional or keyword arguments, or a loader of them.
Inputs = Tensor | tuple[Any, ...] | Mapping[str, Any] | DataLoader[Any]

_EXAMPLES_FROM_LOADER = 256


@dataclass
class _Call:
    wanted: Tensor | None
    multiplications: int = 0
    overwritten: bool = False


def _joined_batches(loader: DataLoader[Any], device: torch.device) -> Inputs:
    keywords: list[str] = []
    batches = []
    for batch in loader:
        if isinstance(batch, Mapping):
            keywords = [key for key, value in batch.items() if isinstance(value, Tensor)]
            batch = ([batch[key] for key in keywords],)
        batches.append(as_inputs(batch))
        if sum(len(each[0]) for each in batches) >= _EXAMPLES_FROM_LOADER:
            break
    if not batches:
        raise InputError("the loader is empty")
    if len({tuple(each.shape[1:] for each in batch) for batch in batches}) > 1:
        raise InputError("the loader's examples differ in shape; give one padded batch instead")
    joined = tuple(torch.cat(parts).to(device) for parts in zip(*batches, strict=True))
    return dict(zip(keywords, joined, strict=True)) if keywords else joined


def _runner(model: nn.Module, inputs: Inputs) -> Callable[[], object]:
    if isinstance(inputs, DataLoader):
        inputs = _joined_batches(inputs, next(model.parameters()).device)
    if isinstance(inputs, Mapping):
        return partial(model, **inputs)
    if isinstance(inputs, tuple | list):
        return partial(model, *inputs)
    if not isinstance(inputs, Tensor):
        kind = type(inputs).__name__
        raise TypeError(f"inputs must be a tensor, a tuple, a mapping or a DataLoader, not {kind}")
    return partial(model, inputs)


def fit_in_order(
    model: nn.Module,
    inputs: Inputs,
    reference: Callable[[Layer, Tensor], Tensor],
    fit: Callable[[Layer, Tensor, Tensor], _core.FittedLayer],
) -> None:
    """Runs the model on `reference`, and then again while fit(layer, input, wanted) fits each
    layer to what it gave in the first run. A layer that runs twice is fitted on its first input.
    """
    run = _runner(model, inputs)
    calls: dict[Layer, _Call] = {}
    outputs = []

    def record(layer: Layer, x: Tensor) -> Tensor:
        y = reference(layer, layer.as_image(x))
        if not y.isfinite().all():
            raise InputError("the inputs give NaN or infinite activations")
        call = calls.setdefault(layer, _Call(y.cpu()))
        call.multiplications += y.numel() * layer.conv_weight()[0].numel()
        output = layer.as_output(y.clone(), x)
        outputs.append((call, output, output._version))
        return output

    def refit(layer: Layer, x: Tensor) -> Tensor:
        call, image = calls[layer], layer.as_image(x)
        if call.wanted is None:
            return layer.as_output(layer.run_integers(image), x)
        fitted = fit(layer, image.cpu(), call.wanted)
        call.wanted = None
        layer.adopt(fitted, call.multiplications, call.overwritten)
        return layer.as_output(fitted.output.to(x.device), x)

    with torch.inference_mode(False):
        with evaluating(model, record):
            run()
        while outputs:
            call, output, version = outputs.pop()
            call.overwritten |= output._version != version
        with evaluating(model, refit):
            run()
    if is_distributed():
        for layer in calls:
            for tensor in (*layer.tensors(), layer.status):
                take_from_leader(tensor)
            layer.read_status()
