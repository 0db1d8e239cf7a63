"""The program's commands, called in this process."""

import json
import os
from collections.abc import Mapping
from typing import Any

from . import _core

Results = dict[str, Any]


def flags(options: Mapping[str, object]) -> list[str]:
    """{"max_drop": 1, "per_layer": True, "lambda_": 2} as --max-drop=1 --per-layer --lambda=2."""
    words = []
    for key, value in options.items():
        name = "--" + key.rstrip("_").replace("_", "-")
        for item in value if isinstance(value, list | tuple) else [value]:
            if item is not None and item is not False:
                words.append(name if item is True else f"{name}={item}")
    return words


def command(*words: str | os.PathLike[str], **options: object) -> Results:
    """Runs any `lutra` command, and returns what its --json would print.

    >>> command("mul", "info", "mul8.v", no_power=True)["nmed"]
    """
    arguments = [os.fspath(word) for word in words] + flags(options)
    results: Results = json.loads(_core.call_command(arguments))
    return results


def simulate(model: str | os.PathLike[str], **options: object) -> Results:
    """`lutra sim`: a model's modelled speed, energy and cost on look-up-table hardware.

    >>> simulate("llama2-7b", bits=4, batch=8)["tokens_per_second"]
    """
    return command("sim", model, **options)
