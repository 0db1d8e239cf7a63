"""Jobs that are killed, run out of room, or are told to write over their inputs."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import onnx
import pytest
from llms import write_llm, write_text
from networks import MODEL, small_data

JOBS = {
    "search": "design model.onnx --data data --bits 4x4 --candidates a.blif b.blif --max-drop 9 "
    "--epochs 3 --orderings 1 --force -o out",
    "tram": "design model.onnx --data data --method tram --bits 4 --epochs 2 --batch 32 "
    "--orderings 1 --force -o out",
    "llm design": "design model.gguf --data text.txt --candidates a.blif b.blif --max-drop 90 "
    "--orderings 1 --force -o out",
    "quantize": "llm quantize model.gguf out/model.gguf --bits 3",
    "sweep": "sim sweep tinymistral-248m --bits 2:8 --batch 1:8 -o out/a.csv --html out/a.html",
}


@pytest.fixture(scope="module")
def inputs(lutra, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    shutil.copy(MODEL, folder / "model.onnx")
    small_data(folder / "data", training=64, test=100)
    write_llm(folder / "model.gguf")
    write_text(folder / "text.txt")
    for name, columns in (("a.blif", 1), ("b.blif", 2)):
        lutra.json("mul", "gen", "--bits", 4, "--truncate", columns, "-o", folder / name)
    return folder


@dataclass
class Job:
    """A command that writes to `out`, in a folder of its own."""

    program: Path
    words: list[str]
    folder: Path

    def __post_init__(self):
        for name in ("out", "tmp"):
            (self.folder / name).mkdir(exist_ok=True)

    def run(self, *, kill_after=None, largest_file=None):
        def limit():
            if largest_file is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

        with subprocess.Popen(
            [self.program, *self.words, "--threads", "2"],
            cwd=self.folder,
            env=os.environ | {"TMPDIR": str(self.folder / "tmp")},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=limit,
            process_group=0,
        ) as process:
            try:
                errors = process.communicate(timeout=kill_after)[1]
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                errors = process.communicate()[1]
        return process.returncode, errors

    def results(self):
        """The bytes of each file under a final name; a design's record, less its running time."""
        out = self.folder / "out"
        files = {
            str(path.relative_to(out)): path.read_bytes()
            for path in out.rglob("[!.]*")
            if path.is_file() and out / "checkpoint" not in path.parents
        }
        if "design.json" in files:
            record = json.loads(files["design.json"])
            del record["results"]["seconds"]
            files["design.json"] = json.dumps(record).encode()
        return files

    def is_publishing(self):
        """In this instant a design's files are whole, and some are not yet in place."""
        return (self.folder / "out/checkpoint/staging/design.json").exists()

    def litter(self):
        return [*self.folder.glob("out/**/*.partial"), *self.folder.glob("tmp/*/.lutra-temporary")]


@pytest.fixture(scope="module", params=JOBS)
def unbroken(request, lutra, inputs, tmp_path_factory):
    """A job that has run to its end, and the seconds that it took."""
    folder = shutil.copytree(inputs, tmp_path_factory.mktemp("job"), dirs_exist_ok=True)
    job = Job(lutra.program, JOBS[request.param].split(), folder)
    start = time.monotonic()
    status, errors = job.run()
    assert status == 0, errors
    assert job.results()
    return job, time.monotonic() - start


def test_a_killed_job_loses_nothing_and_ends_as_an_unbroken_one(unbroken, tmp_path):
    first, seconds = unbroken
    wanted = first.results()
    job = Job(first.program, first.words, shutil.copytree(first.folder, tmp_path / "copy"))
    moments = random.Random(1)
    statuses = []
    for most in (0.1, 0.4, 0.8):
        statuses.append(job.run(kill_after=seconds * most * moments.uniform(0.5, 1))[0])
        assert job.results() == wanted or job.is_publishing()
    assert -signal.SIGKILL in statuses

    # With the earlier results gone, what follows is the resumed run's own.
    for name in wanted:
        (job.folder / "out" / name).unlink(missing_ok=True)
    status, errors = job.run()
    assert status == 0, errors
    assert job.results() == wanted
    assert job.litter() == []


def test_a_job_without_room_says_so_and_loses_nothing(unbroken, tmp_path):
    first, _ = unbroken
    wanted = first.results()
    job = Job(first.program, first.words, shutil.copytree(first.folder, tmp_path / "copy"))
    for largest_file in (100, max(map(len, wanted.values())) - 1):
        status, errors = job.run(largest_file=largest_file)
        assert status == 1 and "File too large" in errors, errors
        assert job.results() == wanted
        assert job.litter() == []


def test_a_full_stdout_is_a_failure(lutra):
    with open("/dev/full", "w") as full:
        for words in (["sim", "sweep", "llama2-7b"], ["sim", "llama2-7b", "--json"], ["--help"]):
            done = subprocess.run([lutra.program, *words], stdout=full, stderr=subprocess.PIPE)
            assert done.returncode == 1 and b"No space left" in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "eval model.onnx --data data --logits model.onnx",
        "eval model.onnx --data data --logits data/train-images-idx3-ubyte",
        "eval model.onnx --data data --multiplier a.blif --logits a.blif",
        "eval split.onnx --data data --logits split.data",
        "eval model.onnx --data data --reference split.onnx --logits split.data",
        "eval out --data data --logits out/layers.json",
        "mul convert a.blif a.blif",
        "mul info a.blif b.blif --html b.blif",
        "mul info a.blif --baseline b.blif --html link",
        "mul map --theta 1 --liberty b.blif -o b.blif",
        "mul library --liberty text.txt --fit text.txt",
        "llm quantize model.gguf ./model.gguf --bits 4",
        "llm quantize model.gguf text.txt --plan text.txt",
        "llm plan model.gguf --data text.txt -o text.txt",
        "sim model.gguf --html model.gguf",
        "sim model.gguf -f text.txt --trace text.txt",
        "sim split.onnx --html split.data",
        "sim compile llama2-7b --arch text.txt -o text.txt",
        "sim compile split.onnx -o split.data",
        "sim sweep split.onnx -o split.data",
        "sim sweep llama2-7b --merge text.txt -o text.txt",
        "design model.onnx --data data --force -o .",
    ],
)
def test_no_output_replaces_an_input(lutra, inputs, tmp_path, command):
    folder = shutil.copytree(inputs, tmp_path / "copy")
    (folder / "link").symlink_to("b.blif")
    onnx.save(
        onnx.load(MODEL), folder / "split.onnx", save_as_external_data=True, location="split.data"
    )
    (folder / "out").mkdir()
    (folder / "out/layers.json").write_text("{}")
    (folder / "out/design.json").write_text('{"format": 1, "files": ["layers.json"]}')

    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = contents()
    done = lutra.run(*command.split(), cwd=folder)
    assert done.returncode == 2 and "input" in done.stderr, done.stderr
    assert "would be lost" in done.stderr or "might overwrite" in done.stderr
    assert contents() == before
