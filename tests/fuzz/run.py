"""Runs fuzz targets for some seconds each. Their corpora and findings stay in build/fuzz.

To keep a finding as a test, copy it to inputs/TARGET, as bad-NAME if it must be refused.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/fuzz"
INPUTS = ROOT / "tests/fuzz/inputs"
# Where each target's reader spells the words that it knows.
SOURCES = {
    "arrays": ["base/npy.*", "data/array_sets.*", "data/dataset.*"],
    "assembly": ["csram/assembl*", "csram/isa.*"],
    "blif": ["circuit/blif*"],
    "gguf": ["llm/config.*", "llm/model_file.*"],
    "json": ["csram/hugging_face_config.*", "llm/config.h", "llm/width_plan.*"],
    "liberty": ["power/liberty*"],
    "machine": ["csram/machine*"],
    "onnx": ["graph/*"],
    "tables": ["circuit/table_*", "circuit/number_rows.*", "base/npy.*"],
    "verilog": ["circuit/verilog_screen.*"],
}


def dictionary(target: str) -> str:
    files = [file for glob in SOURCES.get(target, []) for file in (ROOT / "src").glob(glob)]
    words = {word for file in files for word in re.findall(r'"[\w.$`%(]+"', file.read_text())}
    return "\n".join([*sorted(words), r'"\x0d\x0a"', '"e308"', '"e-308"'])


def fuzz(target: str, seconds: int) -> bool:
    folder = BUILD / target
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    (folder / "words").write_text(dictionary(target))
    limits = [f"-max_total_time={seconds}", "-timeout=300", "-malloc_limit_mb=600"]
    command = [BUILD / f"bin/{target}_fuzz", "corpus", INPUTS / target, "-dict=words", *limits]
    with open(folder / "log", "w") as log:
        passed = subprocess.run(command, cwd=folder, stderr=log).returncode == 0
    print(f"{target}: {'no finding' if passed else 'a finding'}; see {folder / 'log'}", flush=True)
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=int)
    parser.add_argument("targets", nargs="*", default=sorted(f.name for f in INPUTS.iterdir()))
    arguments = parser.parse_args()
    failed = [target for target in arguments.targets if not fuzz(target, arguments.seconds)]
    sys.exit(1 if failed else 0)
