"""The command reference is current, and the tutorials' commands run."""

import os
import re
import subprocess
import sys

import pytest
from networks import EXAMPLES, ROOT, small_data


def test_the_command_reference_is_current_and_every_command_has_an_example():
    page = subprocess.check_output(
        [sys.executable, ROOT / "scripts/command_reference.py"], text=True
    )
    assert page == (ROOT / "docs/commands.md").read_text(), "renew it as its first lines say"
    sections = page.split("\n## ")[1:]
    assert len(sections) > 20
    for section in sections:
        command = section.partition("\n")[0]
        assert f"Example:\n  {command}" in section


@pytest.mark.parametrize(
    ("page", "shown"), [("tutorial-multiplier.md", "PASS"), ("tutorial-llm.md", "lived in a reef")]
)
def test_a_tutorial_runs(lutra, tmp_path, page, shown):
    """As written, but with few images, one synthesis for each figure, and no annealing."""
    (tmp_path / "examples").mkdir()
    for name in ("fashion-cnn.onnx", "llm"):
        (tmp_path / "examples" / name).symlink_to(EXAMPLES / name)
    small_data(tmp_path / "examples/fashion-mnist", training=128, test=400)
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))
    script = script.removeprefix("make\n")
    script = re.sub(r"lutra (design|retrain|mul info) ", r"\g<0>--orderings 1 ", script)
    script = re.sub(r"(lutra design .*) -o ", r"\1 --candidates ../../candidate.blif -o ", script)
    lutra.json("mul", "gen", "--bits", 6, "--truncate", 1, "-o", tmp_path / "candidate.blif")
    done = subprocess.run(
        ["bash", "-eu", "-o", "pipefail", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{lutra.program.parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert shown in done.stdout
