"""Fails if an #include under src/ points up or sideways in the layering."""

import re
import sys
from pathlib import Path

# What each folder may include directly or through these, besides itself.
BELOW = {
    "base": [],
    "circuit": ["base"],
    "cuda": ["kernels"],
    "data": ["base"],
    "gemv": ["base"],
    "graph": ["base"],
    "llm": ["gemv"],
    "kernels": ["circuit"],
    "power": ["circuit"],
    "report": ["power"],
    "csram": ["report", "graph", "llm"],
    "llm_search": ["search", "csram", "kernels"],
    "search": ["kernels", "power", "report"],
    "train": ["search", "graph", "data", "cuda"],
    "cli": ["train", "llm_search", "csram"],
    "python": ["cli"],
}
LIBTORCH = {"torch", "ATen", "c10"}


def reachable(folder: str) -> set[str]:
    return {folder}.union(*(reachable(below) for below in BELOW[folder]))


def main() -> int:
    root = Path(__file__).parent.parent / "src"
    faults = []
    for path in sorted([*root.rglob("*.h"), *root.rglob("*.cpp"), *root.rglob("*.cu")]):
        folder = path.relative_to(root).parts[0]
        allowed = reachable(folder) | (LIBTORCH if folder in ("train", "python") else set())
        for included in re.findall(r'#include [<"](\w+)/', path.read_text()):
            if included in {*BELOW, *LIBTORCH} - allowed:
                faults.append(f"{path}: {folder} may not include {included}")
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
