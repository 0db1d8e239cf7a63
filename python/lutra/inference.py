"""Running an approximated model whose weights no longer change."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from torch import Tensor, nn

from .layer import Layer, evaluating


@contextmanager
def frozen(model: nn.Module) -> Iterator[None]:
    """Runs the model in eval mode without gradients, and rounds each layer's weights only once.

    The outputs are those of an ordinary call. A layer does not see changes made to its parameters
    after its first call in the block.
    """
    freeze = cache(Layer.freeze)

    def run(layer: Layer, x: Tensor) -> Tensor:
        return layer.as_output(freeze(layer).run(layer.as_image(x)), x)

    with evaluating(model, run):
        yield
