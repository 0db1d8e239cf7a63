"""What every command has in common: help, exit status, numbers and names."""

import json

import pytest
from networks import DATA, MODEL


@pytest.mark.parametrize("group", [[], ["mul"], ["llm"]])
def test_a_missing_command_shows_the_choices_and_a_misspelt_one_is_named(lutra, group):
    usage = " ".join(["Usage: lutra", *group, "["])
    assert lutra.refuses(*group, saying=[usage, "SUBCOMMANDS"]).stdout == ""
    lutra.refuses(*group, "desing", saying=["desing", " ".join(["lutra", *group, "--help"])])


@pytest.mark.parametrize("typed", ["0,5", "1,000", "nan", "inf", "", "1%"])
def test_a_number_that_could_be_misread_is_refused(lutra, tmp_path, typed):
    design = ["design", MODEL, "--data", DATA, "-o", tmp_path / "out"]
    lutra.refuses(*design, "--max-drop", typed, saying=["--max-drop", "not a number"])
    lutra.refuses(*design, "--seed", typed, saying=["--seed", "not a whole number"])
    lutra.refuses("llm", "run", "m.gguf", "-p", "a", "--temp", typed, saying=["--temp"])
    lutra.refuses("llm", "quantize", "a", tmp_path / "b", "--bits", typed, saying=["whole number"])


def test_leading_zeros_are_decimal(lutra, tmp_path):
    files = [tmp_path / f"{columns}.npy" for columns in ("10", "010")]
    for file in files:
        lutra.json("mul", "gen", "--bits", 8, "--truncate", file.stem, "-o", file)
    assert files[0].read_bytes() == files[1].read_bytes()


def test_a_list_takes_blanks_and_no_gaps(lutra, tmp_path):
    command = ["mul", "map", "-o", tmp_path / "m.v", "--theta"]
    wanted = lutra.json(*command, "1,1,0.5")
    assert lutra.json(*command, "1, 1, 0.5") == lutra.json(*command, "1,", "1,", "0.5") == wanted
    lutra.refuses(*command, "1,,0.5", saying=["--theta"])


def test_an_empty_file_name_is_not_an_option_left_out(lutra):
    lutra.refuses(
        "eval", MODEL, "--data", DATA, "--multiplier", "", saying=["--multiplier", "empty"]
    )
    lutra.refuses("sim", "llama2-7b", "--html", "", saying=["--html", "empty"])


def test_an_option_that_would_do_nothing_is_refused(lutra):
    lutra.refuses("sim", "llama2-7b", "--signed", saying=["--signed", "--multiplier"])
    lutra.refuses("sim", "llama2-7b", "--bit-level", saying=["--bit-level", "-p"])


def test_a_language_model_is_sent_to_its_commands(lutra):
    lutra.refuses("eval", "m.GGUF", "--data", DATA, saying=["m.GGUF", "llm perplexity"])
    lutra.refuses("inspect", "m.gguf", saying=["m.gguf", "lutra sim"])


def test_an_output_that_cannot_be_written_stops_the_job_before_it_starts(lutra, tmp_path):
    for output in (tmp_path, tmp_path / "gone/a.csv"):
        done = lutra.refuses(
            "sim", "sweep", "llama2-7b", "-o", output, saying=[output, "cannot write"]
        )
        assert "sweep:" not in done.stderr
    twice = ["--html", tmp_path / "a", "--trace", tmp_path / "a"]
    lutra.refuses("sim", "llama2-7b", *twice, saying=["two outputs"])


@pytest.mark.parametrize("name", ["a b", "é猫", "-x", "$(a);'\"`", "a\nb", "\udcff", "n" * 253])
def test_odd_names(lutra, tmp_path, name):
    folder = tmp_path / name
    folder.mkdir()
    file = f"./{name}.v"
    for words in (["gen", "--bits", 3, "-o", file], ["info", file, "--no-power"]):
        done = lutra.run("mul", *words, "--json", cwd=folder)
        assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["max_error"] == 0
