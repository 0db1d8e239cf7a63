"""A DataLoader's examples, by index, as the C++ trainer asks for them."""

import hashlib
import pickle
import random
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.utils import data

from . import _core
from ._core import InputError

_WHOLE_SET_SAMPLERS = (data.SequentialSampler, data.RandomSampler, data.DistributedSampler)
_FINGERPRINT_EXAMPLES = 16


def as_inputs(batch: Any) -> list[Tensor]:
    """The inputs of a batch: inputs, or (inputs, targets), where inputs may be several tensors."""
    first = batch[0] if isinstance(batch, list | tuple) else batch
    inputs = list(first) if isinstance(first, list | tuple) else [first]
    if not inputs or not all(isinstance(each, Tensor) for each in inputs):
        raise InputError(
            "a batch must be (inputs, targets), with a tensor or a tuple of them first"
        )
    return inputs


@contextmanager
def _restoring_generators() -> Iterator[None]:
    states = random.getstate(), np.random.get_state(), torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        torch.set_rng_state(states[2])


def _generator_states() -> object:
    torch_state = torch.get_rng_state().numpy()
    return random.getstate(), pickle.dumps((np.random.get_state(), torch_state))


def _indices_of(loader: data.DataLoader[Any]) -> range | list[int]:
    if isinstance(loader.dataset, data.IterableDataset) or loader.batch_size is None:
        raise InputError("the loader needs a batch_size, and a data set that can be indexed")
    if isinstance(loader.sampler, data.SubsetRandomSampler):
        return sorted(map(int, loader.sampler.indices))
    if not isinstance(loader.sampler, _WHOLE_SET_SAMPLERS):
        name = type(loader.sampler).__name__
        raise InputError(f"a {name} cannot be followed; choose examples with a Subset instead")
    return range(len(cast(Sized, loader.dataset)))


class LoaderExamples:
    """Random transforms are seeded for each example, so that a resumed or divided run sees what an
    unbroken one would.
    """

    def __init__(self, loader: data.DataLoader[Any]) -> None:
        self._loader = loader
        self._indices = _indices_of(loader)
        if not self._indices:
            raise InputError("the loader is empty")
        self._draws = False
        self._last: tuple[list[int], Tensor] | None = None

    def _read(self, position: int) -> Any:
        return self._loader.dataset[self._indices[position]]

    def _read_seeded(self, position: int, seed: int | None) -> Any:
        own = hash((-1 if seed is None else seed, position)) % 2**32
        random.seed(own)
        np.random.seed(own)
        torch.default_generator.manual_seed(own)
        return self._read(position)

    def _collated(self, positions: list[int], seed: int | None) -> Any:
        # Seeding costs more than reading a small example, so it waits for the first random draw.
        if not self._draws:
            before = _generator_states()
            batch = self._loader.collate_fn([self._read(each) for each in positions])
            self._draws = _generator_states() != before
            if not self._draws:
                return batch
        return self._loader.collate_fn([self._read_seeded(each, seed) for each in positions])

    def batch(self, positions: list[int], seed: int | None) -> tuple[list[Tensor], Tensor]:
        with _restoring_generators():
            batch = self._collated(positions, seed)
        if not isinstance(batch, list | tuple) or len(batch) != 2 or not torch.is_tensor(batch[1]):
            raise InputError("a batch must be (inputs, targets), with a tensor of targets")
        return [each.cpu() for each in as_inputs(batch)], batch[1].cpu()

    def sample(self) -> tuple[list[Tensor], Tensor]:
        size = len(self._indices)
        return self.batch(list(range(0, size, max(1, size // _FINGERPRINT_EXAMPLES))), None)

    def fingerprint(self) -> str:
        inputs, targets = self.sample()
        digest = hashlib.sha256(str(len(self._indices)).encode())
        for tensor in (*inputs, targets):
            digest.update(tensor.float().numpy().tobytes())
        return digest.hexdigest()

    def _inputs(self, positions: list[int], seed: int | None) -> list[Tensor]:
        inputs, targets = self.batch(positions, seed)
        self._last = positions, targets
        return inputs

    def _labels(self, positions: list[int]) -> Tensor:
        """Those that came with the last inputs, which a transform may have changed with them."""
        last = self._last
        targets = last[1] if last and last[0] == positions else self.batch(positions, None)[1]
        return targets.reshape(len(positions), -1).float()

    def for_core(self) -> _core.Examples:
        return _core.Examples(len(self._indices), self._inputs, self._labels)
