"""The module that takes a convolution's or a linear layer's place."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import _core
from ._core import InputError, Multiplier

# In the order of the operator lutra::quantized_conv2d.
TRAINED = ("weight", "log_weight_scale", "log_x_scale", "log_gain", "bias")
CALIBRATED = ("weight_zero", "x_ratio", "histogram", "mean_errors")

Route = Callable[["Layer", Tensor], Tensor]


class Integers(NamedTuple):
    """What the hardware sees and computes, in the shapes of a two-dimensional convolution."""

    activation_codes: Tensor
    weight_codes: Tensor
    accumulators: Tensor


def is_transposed_linear(module: nn.Module) -> bool:
    """Hugging Face's Conv1D, as in GPT-2, is a linear layer with weights [inputs, outputs]."""
    kind = type(module)
    return kind.__name__ == "Conv1D" and kind.__module__.startswith("transformers.")


class Layer(nn.Module):
    """A convolution or linear layer in integers, on a multiplier's exact products.

    `theta` is None unless the multiplier's structure is being trained. `multiplier` is then the
    exact one that the structure starts from.
    """

    theta: nn.Parameter | None
    savings: Tensor
    table: Tensor
    levels: Tensor
    status: Tensor

    def __init__(self, source: Any, multiplier: Multiplier, *, left_exact: bool = False) -> None:
        super().__init__()
        # The mode, and sizes such as in_features, which a model's own code may read.
        for name, value in vars(source).items():
            if not name.startswith("_") and isinstance(value, int | tuple | str):
                setattr(self, name, value)
        self.left_exact = left_exact
        self._transposed = is_transposed_linear(source)
        self._axes = source.weight.dim() - 2
        self._padding_mode = getattr(source, "padding_mode", "zeros")
        self._edge_padding = getattr(source, "_reversed_padding_repeated_twice", [])
        self._geometry = self._geometry_of(source)
        self.route: Route | None = None

        # A copy, because calibration rescales the weights, and others may be tied to them.
        self.weight = nn.Parameter(source.weight.detach().float().clone())
        outputs, group_channels = self.conv_weight().shape[:2]
        channels = group_channels * self._geometry[-1]
        zeros = self.weight.new_zeros
        bias = zeros(outputs) if source.bias is None else source.bias.detach().float().clone()
        self.bias = nn.Parameter(bias)
        self.log_weight_scale = nn.Parameter(zeros(outputs))
        self.log_x_scale = nn.Parameter(zeros(1))
        self.log_gain = nn.Parameter(zeros(outputs))
        self.requires_grad_(source.weight.requires_grad)
        self.register_parameter("theta", None)

        self.use(multiplier, plain=False)
        weight_codes, activation_codes = self.table.shape
        self.register_buffer("weight_zero", zeros(outputs, dtype=torch.int32))
        self.register_buffer("x_ratio", zeros(channels))
        self.register_buffer("histogram", zeros(channels, activation_codes))
        self.register_buffer("mean_errors", zeros(channels, weight_codes))
        # Plain numbers, which the compiler specialises on; `status` keeps them in the state_dict.
        self.register_buffer("status", zeros(4, dtype=torch.int64))
        self.read_status()

    def _geometry_of(self, source: Any) -> list[int]:
        """Stride, dilation, padding before and padding after as (y, x), then the groups."""
        if self._axes == 0:
            return [1, 1, 1, 1, 0, 0, 0, 0, 1]
        height = [1] * (2 - self._axes)
        own = self._edge_padding if self._padding_mode == "zeros" else []
        left, right, top, bottom = [*own, 0, 0, 0, 0][:4]
        moves = [*height, *source.stride, *height, *source.dilation]
        return [*moves, top, left, bottom, right, source.groups]

    def use(self, multiplier: Multiplier, *, plain: bool) -> None:
        """With `plain`, weight codes are binary; otherwise the table says what they stand for."""
        self.multiplier, self.plain = multiplier, plain
        self._operands = [int(multiplier.signed), *multiplier.bits]
        table, levels = _core.layer_tables(multiplier, plain)
        self.register_buffer("table", table.to(self.weight.device))
        self.register_buffer("levels", levels.to(self.weight.device), persistent=False)

    def read_status(self) -> None:
        calibrated, self._x_zero, self.multiplications, overwritten = self.status.tolist()
        self.calibrated, self._overwritten = bool(calibrated), bool(overwritten)

    def adopt(self, fitted: _core.FittedLayer, multiplications: int, overwritten: bool) -> None:
        """Copies in place, so that optimisers that already hold the parameters stay right."""
        targets = [self.conv_weight(), *self.tensors()[1:]]
        for target, value in zip(targets, fitted.tensors, strict=False):
            target.detach().copy_(value)
        self.status.copy_(torch.tensor([1, fitted.x_zero, multiplications, overwritten]))
        self.read_status()

    def conv_weight(self) -> Tensor:
        """A view of the weights as [outputs, channels of a group, y, x]."""
        if self._axes == 0:
            return (self.weight.t() if self._transposed else self.weight)[:, :, None, None]
        return self.weight if self._axes == 2 else self.weight.unsqueeze(2)

    def tensors(self) -> list[Tensor]:
        rest = [getattr(self, name) for name in TRAINED[1:] + CALIBRATED]
        return [self.conv_weight(), *rest, self.table, self.levels]

    def settings(self) -> list[int]:
        return [*self._geometry, *self._operands, self._x_zero]

    def _prepare(self) -> None:
        """Comes before any use of the layer's integers."""
        if not self.calibrated:
            raise InputError("the layer is not calibrated; call lutra.calibrate(model, inputs)")
        if self.theta is not None:
            with torch.no_grad():
                self.theta.clamp_(0, 1)

    def on_host(self) -> _core.LayerState:
        self._prepare()
        theta = None if self.theta is None else self.theta.detach().cpu()
        return _core.LayerState([t.detach().cpu() for t in self.tensors()], theta, self.settings())

    def freeze(self) -> _core.FrozenLayer:
        self._prepare()
        return _core.LayerState(self.tensors(), self.theta, self.settings()).freeze()

    def as_image(self, x: Tensor) -> Tensor:
        """The layer's input as float [batch, channels, y, x]."""
        x = x.float()
        if self._axes == 0:
            examples = x.shape[0] if x.dim() > 1 else 1
            return x.reshape(examples, 1, -1, x.shape[-1]).permute(0, 3, 1, 2)
        if x.dim() == self._axes + 1:
            x = x.unsqueeze(0)
        if self._padding_mode != "zeros":
            x = F.pad(x, self._edge_padding, self._padding_mode)
        return x if self._axes == 2 else x.unsqueeze(2)

    def as_output(self, y: Tensor, x: Tensor) -> Tensor:
        """A channels-last result, laid out as the replaced module's would be for input x."""
        if self._axes == 0:
            y = y.permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)
        elif self._axes == 1:
            y = y.squeeze(2)
        if self._axes > 0 and x.dim() == self._axes + 1:
            y = y.squeeze(0)
        last = self._axes == 2 and x.dim() == 4 and (self._is_last(x) or self._is_last(self.weight))
        layout = torch.channels_last if last else torch.contiguous_format
        # The backward pass reads y, so an in-place operation must get a copy.
        if not y.requires_grad or (last and not self._overwritten):
            return y.contiguous(memory_format=layout).to(x.dtype)
        return y.clone(memory_format=layout).to(x.dtype)

    @staticmethod
    def _is_last(tensor: Tensor) -> bool:
        return tensor.stride(1) == 1 and tensor.stride(3) > 1

    def run_float(self, image: Tensor) -> Tensor:
        return _core.float_conv(image, self.conv_weight(), self.bias, self.settings())

    def run_for_onnx(self, x: Tensor) -> Tensor:
        """The product alone, as one node: a design's writer adds the quantisers and the bias."""
        if self._axes == 0:
            return x @ (self.weight if self._transposed else self.weight.t())
        first = 2 - self._axes
        stride, dilation, before, after = (self._geometry[i + first : i + 2] for i in (0, 2, 4, 6))
        if self._padding_mode != "zeros" or before != after:
            mode = "constant" if self._padding_mode == "zeros" else self._padding_mode
            x, before = F.pad(x, self._edge_padding, mode), [0] * self._axes
        conv = F.conv2d if self._axes == 2 else F.conv1d
        return conv(x, self.weight, None, stride, before, dilation, self._geometry[-1])

    def run_integers(self, image: Tensor) -> Tensor:
        self._prepare()
        y: Tensor = torch.ops.lutra.quantized_conv2d(
            image, self.tensors(), self.theta, self.settings()
        )
        return y

    def forward(self, input: Tensor) -> Tensor:
        # As for an expert that got no token. The tracer would warn of the comparison.
        tracing = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
        if not tracing and input.numel() == 0:
            return self.run_for_onnx(input.float()).to(input.dtype)
        if self.route is not None:
            return self.route(self, input)
        return self.as_output(self.run_integers(self.as_image(input)), input)

    def integers(self, x: Tensor) -> Integers:
        return Integers(*self.on_host().integers(self.as_image(x.detach()).cpu()))

    def extra_repr(self) -> str:
        kind = "trainable structure" if self.theta is not None else self.multiplier.name
        return f"weight={tuple(self.weight.shape)}, multiplier={kind}"

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        table = state.get(prefix + "table")
        if table is not None and not torch.equal(table.cpu(), self.table.cpu()):
            raise InputError(f"{prefix}table: the state was trained for another multiplier")
        super()._load_from_state_dict(state, prefix, *rest)
        self.read_status()


def layers_of(model: nn.Module) -> dict[str, Layer]:
    layers = {name: each for name, each in model.named_modules() if isinstance(each, Layer)}
    if not layers:
        raise InputError("the model has no approximated layer; call lutra.approximate first")
    return layers


@contextmanager
def evaluating(model: nn.Module, route: Route | None = None) -> Iterator[None]:
    """Runs the model in eval mode without gradients, with `route` computing its layers."""
    modes = {module: module.training for module in model.modules()}
    routes = {module: module.route for module in modes if isinstance(module, Layer)}
    model.eval()
    for layer in routes:
        layer.route = route
    try:
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            yield
    finally:
        for layer, outer in routes.items():
            layer.route = outer
        for module, training in modes.items():
            module.training = training
