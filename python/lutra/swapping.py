"""Putting a model's layers on a multiplier."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import TypeVar

from torch import nn

from . import _core
from ._core import InputError, Multiplier
from .attention import split_attention
from .layer import Layer, is_transposed_linear
from .structure import Structure, attach_structure

Module = TypeVar("Module", bound=nn.Module)
MultiplierLike = Multiplier | str | os.PathLike[str]

_SWAPPED = (nn.Conv1d, nn.Conv2d, nn.Linear)
_MULTIPLYING = (nn.modules.conv._ConvNd, nn.Linear, nn.Bilinear, nn.MultiheadAttention, nn.RNNBase)


def _can_swap(module: nn.Module) -> bool:
    """A subclass with a forward pass of its own computes something else."""
    plain = any(
        isinstance(module, kind) and type(module).forward is kind.forward for kind in _SWAPPED
    )
    return plain or is_transposed_linear(module)


def _sources(model: nn.Module, splits: Mapping[nn.Module, nn.Module]) -> dict[str, nn.Module]:
    inside_attention = {
        module.out_proj for module in model.modules() if isinstance(module, nn.MultiheadAttention)
    }
    modules: dict[str, nn.Module] = {}
    for name, module in model.named_modules():
        if module in splits:
            modules.update(splits[module].named_modules(prefix=name))
        elif module not in inside_attention:
            modules[name] = module
    if any(isinstance(module, Layer) for module in modules.values()):
        raise InputError("the model is approximated already")
    if _can_swap(model) or model in splits:
        raise InputError("a lone layer cannot be swapped in place; wrap it in nn.Sequential")
    left = [name for name, m in modules.items() if isinstance(m, _MULTIPLYING) and not _can_swap(m)]
    if left:
        warnings.warn(f"these stay in float: {', '.join(left)}", stacklevel=3)
    sources = {name: module for name, module in modules.items() if _can_swap(module)}
    if not sources:
        raise InputError("the model has no Conv1d, Conv2d or Linear to approximate")
    return sources


def _warn_of_hooks(sources: Mapping[str, nn.Module]) -> None:
    hooked = [name for name, m in sources.items() if m._forward_hooks or m._forward_pre_hooks]
    if hooked:
        warnings.warn(f"these lose their forward hooks: {', '.join(hooked)}", stacklevel=3)


def _patterns(value: str | Sequence[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def _loaded(multiplier: MultiplierLike) -> Multiplier:
    return multiplier if isinstance(multiplier, Multiplier) else Multiplier.load(multiplier)


def _do_nothing(*_: object) -> None:
    pass


def replace_modules(model: nn.Module, replacements: Mapping[nn.Module, nn.Module]) -> None:
    """Under every name that a module has."""
    for name, module in list(model.named_modules(remove_duplicate=False)):
        if module in replacements:
            model.set_submodule(name, replacements[module])


def _leave_fused_paths(model: nn.Module) -> None:
    """PyTorch's transformers would read their layers' weights, and skip the layers."""
    for module in model.modules():
        if isinstance(module, nn.TransformerEncoderLayer):
            module.register_forward_pre_hook(_do_nothing)
        elif isinstance(module, nn.TransformerEncoder):
            module.use_nested_tensor = False


def approximate(
    model: Module,
    multiplier: MultiplierLike | Structure | Mapping[str, Multiplier],
    *,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    keep_float: str | Sequence[str] = (),
) -> Module:
    """Swaps the model's convolutions and linear layers in place, and returns the model.

    `multiplier` is a Multiplier or its file, a trainable Structure, or what map_structure returned.
    Layers that `include` and `exclude` rule out run on an exact 8x8 multiplier, and those that
    `keep_float` names are left alone. Patterns match as on the command line. Call `calibrate`, or
    load a state_dict, before running the model.
    """
    splits = split_attention(model)
    sources = _sources(model, splits)
    for name in set(sources) - set(_core.choose_layers(list(sources), [], _patterns(keep_float))):
        del sources[name]
    chosen = _core.choose_layers(list(sources), _patterns(include), _patterns(exclude))
    if isinstance(multiplier, Mapping):
        if unknown := set(multiplier) - set(sources):
            raise InputError(f"the model has no layer named {min(unknown)}")
        by_name = {name: multiplier[name] for name in chosen if name in multiplier}
    elif isinstance(multiplier, Structure):
        by_name = dict.fromkeys(chosen, Multiplier.generate(multiplier.bits))
    else:
        by_name = dict.fromkeys(chosen, _loaded(multiplier))

    _warn_of_hooks(sources)
    _core.keep_freed_memory()
    exact = Multiplier.generate(8)
    layers = {
        source: Layer(source, by_name.get(name, exact), left_exact=name not in by_name)
        for name, source in sources.items()
    }
    if isinstance(multiplier, Structure):
        attach_structure([layers[sources[name]] for name in chosen], multiplier)
    replace_modules(
        model, {old: new for old, new in splits.items() if set(new.children()) & set(layers)}
    )
    replace_modules(model, layers)
    _leave_fused_paths(model)
    return model
