"""Prints docs/commands.md, from the help of build/bin/lutra."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

PROGRAM = Path(__file__).parents[1] / "build/bin/lutra"

INTRODUCTION = """\
# Commands

This page is the program's own `--help`. To renew it:
`python scripts/command_reference.py > docs/commands.md`.

- Exit status is 0 when done, 2 for bad input or usage, and 1 for anything else, such as a full
  disk or a budget that was not met.
- `--json` prints one JSON object on stdout and nothing else there. Progress, notes and errors go
  to stderr.
- `N` is a whole number and `X` a decimal such as `0.5` or `1e-3`. `--bits 4x5` is weight bits x
  activation bits, and `--bits 8` means `8x8`.
- A file to write (`OUT`) appears whole or not at all: a run that is killed or finds the disk full
  leaves the earlier file as it was. It is checked before the work starts, and may not be one of
  the command's inputs or an existing file under `--data`. A
  [design folder](design-folder.md#interruptions) also resumes.
"""


def helps(words: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each command's words and help, from this one down."""
    text = subprocess.check_output([PROGRAM, *words, "--help"], text=True)
    yield words, text
    for name in re.findall(r"^  (\w+)  ", text.partition("SUBCOMMANDS:")[2], re.MULTILINE):
        yield from helps((*words, name))


def reference() -> str:
    """A group of options that commands share is shown with the first of them."""
    sections = [INTRODUCTION]
    shown: dict[str, str] = {}
    for words, text in helps():
        command = " ".join(("lutra", *words))
        blocks = re.sub(r" +$", "", text, flags=re.MULTILINE).strip().split("\n\n")
        for index, block in enumerate(blocks):
            heading, _, body = block.partition("\n")
            is_group = body.startswith("  ") and not heading.isupper()
            if is_group and shown.setdefault(block, command) != command:
                blocks[index] = f"{heading} as in {shown[block]}"
        sections.append(f"## {command}\n\n```text\n" + "\n\n".join(blocks) + "\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    print(reference(), end="")
