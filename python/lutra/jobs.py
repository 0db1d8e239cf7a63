"""Whole jobs that end in a design folder."""

import copy
import json
import os
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from . import _core
from ._core import InputError, Multiplier
from .attention import split_attention
from .commands import Results, flags
from .data import LoaderExamples
from .layer import Layer, evaluating, layers_of
from .swapping import replace_modules
from .team import current_team

Judge = Callable[[Tensor, Tensor], Tensor]

# A loader has already done what these ask of files.
_FILE_OPTIONS = {"data", "val", "mean", "std", "bgr", "resize", "crop", "interpolation", "classes"}
_FILE_OPTIONS |= {"augment", "limit", "task", "no_labels"}


def _write_onnx(model: nn.Module, inputs: list[Tensor], file: Path) -> Tensor:
    """Returns the model's outputs. Batch normalisation is folded unless layers are approximated."""
    model = copy.deepcopy(model).cpu()
    names = [f"input_{i}" for i in range(len(inputs))]
    with evaluating(model, Layer.run_for_onnx), warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        outputs = model(*inputs)
        if not isinstance(outputs, Tensor):
            raise InputError(f"the model must return one tensor, not a {type(outputs).__name__}")
        torch.onnx.export(
            model,
            tuple(inputs),
            file,
            dynamo=False,
            do_constant_folding=not any(isinstance(each, Layer) for each in model.modules()),
            input_names=names,
            output_names=["output"],
            dynamic_axes={name: {0: "batch"} for name in [*names, "output"]},
        )
    return outputs


def _prepare(
    model: nn.Module,
    file: Path,
    loaders: list[DataLoader[Any]],
    loss: Judge | None,
    metric: Judge | None,
) -> _core.ModuleData:
    """Writes the float model to `file`. The loaders are for training, test and validation."""
    if any(isinstance(module, Layer) for module in model.modules()):
        raise InputError("this needs the float model, and was given an approximated one")
    sets = [LoaderExamples(loader) for loader in loaders]
    fingerprints = [each.fingerprint() for each in sets]
    if set(fingerprints[2:]) & set(fingerprints[:2]):
        raise InputError("validation needs examples of its own; or leave it out")
    inputs, targets = sets[0].sample()
    outputs = _write_onnx(model, inputs, file)
    classifies = outputs.dim() == 2 and targets.dim() == 1 and not targets.is_floating_point()
    if classifies and not 0 <= targets.min() <= targets.max() < max(2, outputs.shape[1]):
        raise InputError(f"the targets are not classes of a model with {outputs.shape[1]} outputs")
    if not classifies and outputs.numel() != targets.numel() and None in (loss, metric):
        raise InputError("the targets are neither classes nor outputs; give a loss and a metric")

    def in_users_shapes(judge: Judge | None) -> Judge | None:
        if judge is None:
            return None
        return lambda flat_outputs, flat_targets: judge(
            flat_outputs.reshape(-1, *outputs.shape[1:]),
            flat_targets.reshape(-1, *targets.shape[1:]).to(targets.dtype),
        )

    return _core.ModuleData(
        [each.for_core() for each in sets],
        fingerprints,
        classifies,
        in_users_shapes(loss),
        in_users_shapes(metric),
    )


def _arguments(file: Path, output: str | os.PathLike[str], options: dict[str, object]) -> list[str]:
    if unused := _FILE_OPTIONS & set(options):
        raise InputError(f"{min(unused)} is for data in files; set up the DataLoader instead")
    defaults = {"data": "DataLoader", "output": output, "threads": torch.get_num_threads()}
    return [str(file), *flags(defaults | options)]


def design(
    model: nn.Module,
    train: DataLoader[Any],
    test: DataLoader[Any],
    output: str | os.PathLike[str],
    *,
    validation: DataLoader[Any] | None = None,
    loss: Judge | None = None,
    metric: Judge | None = None,
    multiplier: Multiplier | str | os.PathLike[str] | None = None,
    **options: object,
) -> Results:
    """`lutra design` for a float model, or `lutra retrain` if a `multiplier` is given.

    Writes the design folder `output`, leaves the model as it is, and returns the results.
    loss(outputs, targets) is a batch's mean loss. metric(outputs, targets) is a score for each
    example, where 1 is 100 points. `options` are the command's, as in max_drop=0.5.
    """
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "model.onnx")
        loaders = [train, test] if validation is None else [train, test, validation]
        data = _prepare(model, file, loaders, loss, metric)
        if isinstance(multiplier, Multiplier):
            saved = Path(scratch, "multiplier.blif" if multiplier.has_circuit else "multiplier.txt")
            multiplier.save(saved)
            options |= {"signed": multiplier.signed, "unsigned": not multiplier.signed}
            multiplier = saved
        options = {"batch": train.batch_size, "multiplier": multiplier} | options
        words = ["design" if multiplier is None else "retrain", *_arguments(file, output, options)]
        results: Results = json.loads(_core.design(words, data, current_team()))
    return results


def export(
    model: nn.Module,
    reference: nn.Module,
    train: DataLoader[Any],
    test: DataLoader[Any],
    output: str | os.PathLike[str],
    *,
    metric: Judge | None = None,
    **options: object,
) -> Results:
    """Writes an approximated model's design folder, with no further training.

    `reference` is the float model that it is scored against. `train` gives the operands that power
    is measured on. `options` are those of `lutra design` for power, and force=True.
    """
    layers = [layer for layer in layers_of(model).values() if layer.calibrated]
    if any(layer.theta is not None for layer in layers):
        raise InputError("the structure has no circuit yet; call lutra.map_structure first")
    if not layers:
        raise InputError("the model is not calibrated; call lutra.calibrate(model, inputs)")
    reference = copy.deepcopy(reference)
    replace_modules(reference, split_attention(reference))
    with tempfile.TemporaryDirectory() as scratch:
        file, products = Path(scratch, "reference.onnx"), Path(scratch, "model.onnx")
        # Nothing is trained, so any loss will do.
        data = _prepare(reference, file, [train, test], metric, metric)
        _write_onnx(model, LoaderExamples(train).sample()[0], products)
        states = [(each.on_host(), each.multiplier, each.plain, each.left_exact) for each in layers]
        words = ["design", *_arguments(file, output, options)]
        results: Results = json.loads(_core.export_design(words, data, products, states))
    return results
