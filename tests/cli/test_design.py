import html
import json
import shutil
import subprocess
import time

import numpy as np
import onnx
import pytest
from networks import MODEL, Builder, read_example, runtime_logits, small_data, write_split

TRAM = ["--method", "tram", "--epochs", 3, "--batch", 32]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return small_data(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def job(data):
    return [MODEL, "--data", data, "--orderings", 1]


@pytest.fixture(scope="module")
def tram(lutra, job, tmp_path_factory):
    out = tmp_path_factory.mktemp("tram")
    return out, lutra.json("design", *job, *TRAM, "--lambda", 1, "-o", out)


@pytest.fixture(scope="module")
def searched(lutra, job, tram, tmp_path_factory):
    out = tmp_path_factory.mktemp("search") / "a <b>"
    options = ["--max-drop", 2, "--epochs", 3, "--compare", tram[0]]
    return out, lutra.json("design", *job, *options, "-o", out)


def check_folder(lutra, data, folder, result):
    """The stored model scores as reported, and Icarus gets its table and its layers' integers."""
    assert lutra.json("eval", folder, "--data", data)["top1"] == result["top1"]
    fixed = lutra.json("eval", folder, "--data", data, "--integer")
    assert fixed["top1"] == pytest.approx(result["top1"], abs=1.01)
    check_testbench(folder)


def check_testbench(folder):
    sources = [path.name for path in folder.glob("*.v")]
    binary = folder.parent / "testbench.vvp"
    subprocess.run(["iverilog", "-g2012", "-o", binary, *sources], cwd=folder, check=True)
    done = subprocess.run(["vvp", binary], cwd=folder, capture_output=True, text=True, check=True)
    assert "PASS" in done.stdout


def test_names_stay_text_in_the_page_and_the_verilog(lutra, data, tmp_path):
    name = '<i>*/\nendmodule\r`include "x" // synopsys translate_off \\'
    model = onnx.load(MODEL)
    for node in model.graph.node:
        node.name = name + node.name
    onnx.save(model, tmp_path / "<i>é.onnx")
    job = [tmp_path / "<i>é.onnx", "--data", data, "--orderings", 1, "--limit", 64]
    lutra.json("design", *job, "--method", "tram", "--epochs", 0, "-o", tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert "&#60;i&#62;*/" in page and "<i>" not in page
    assert '// Layer 0: "<i>*/\\nendmodule' in (tmp_path / "out/testbench.v").read_text()
    check_testbench(tmp_path / "out")


def test_tram_writes_a_whole_design(lutra, data, tram):
    folder, result = tram
    check_folder(lutra, data, folder, result)
    assert len(result["theta"]) == 8 and all(0 <= theta <= 1 for theta in result["theta"])
    assert result["top1"] > result["float_top1"] - 4
    assert result["held_out_images"] == 600
    alone = lutra.json("mul", "info", *result["multipliers"], "--orderings", 1)
    assert result["power_ratio"] == pytest.approx(alone["power_ratio"], abs=0.05)
    assert 0 < result["workload_power_ratio"] < 1
    assert result["unit"]["pj_per_mac"] > 0 and result["exact_int8_unit"]["area_um2"] > 0
    assert all((folder / name).exists() for name in lutra.record(folder)["files"])
    onnx.checker.check_model(folder / "model.onnx", full_check=True)


def test_power_falls_with_lambda(lutra, job, tram, tmp_path):
    low, high = (
        lutra.json("design", *job, *TRAM, "--lambda", weight, "-o", tmp_path / str(weight))
        for weight in (0.01, 30)
    )
    assert low["model_power"] > tram[1]["model_power"] > high["model_power"]


def test_tram_by_layer_at_four_bits(lutra, data, job, tmp_path):
    options = ["--bits", 4, "--per-layer", "--costs", "library", "-o", tmp_path / "out"]
    result = lutra.json("design", *job, *TRAM, *options)
    assert np.shape(result["theta"]) == (9, 4)
    assert len(result["multipliers"]) > 1
    check_folder(lutra, data, tmp_path / "out", result)


def test_a_killed_run_resumes_to_the_same_design(lutra, job, tram, tmp_path):
    command = ["design", *job, *TRAM, "--lambda", 1, "-o", tmp_path]
    with subprocess.Popen([lutra.program, *map(str, command)], stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and not (tmp_path / "checkpoint/explore.pt").exists():
            time.sleep(0.005)
        run.kill()
    assert not (tmp_path / "design.json").exists()
    lutra.refuses(*command, "--seed", 5, saying=["unfinished run", "seed"])
    assert "resuming" in lutra.run(*command, check=True).stderr
    for name in ("model.onnx", "layers.json", "multiplier.v"):
        assert (tmp_path / name).read_bytes() == (tram[0] / name).read_bytes()
    lutra.refuses(*command, saying=["finished design", "--force"])


def test_retraining_recovers_accuracy_on_a_table(lutra, data, job, tmp_path):
    table, out = tmp_path / "rough.npy", tmp_path / "out"
    lutra.json("mul", "gen", "--bits", 6, "--truncate", 5, "-o", table)
    before = lutra.json("eval", MODEL, "--data", data, "--multiplier", table)["top1"]
    options = ["--multiplier", table, "--epochs", 6, "--batch", 32, "-o", out]
    result = lutra.json("retrain", *job, *options)
    assert result["top1"] > before + 10
    assert result["power_ratio"] is None
    check_folder(lutra, data, out, result)


def test_search_meets_its_budget_for_less_than_tram_and_the_rival(lutra, data, tram, searched):
    folder, result = searched
    check_folder(lutra, data, folder, result)
    assert result["budget_met"] and result["validation_drop"] <= 2
    assert result["held_out_images"] == 300
    low, high = result["held_out_interval"]
    assert low < result["held_out_drop"] < high
    assert result["power_ratio"] < tram[1]["power_ratio"] / 2
    assert result["workload_power_ratio"] < result["rival"]["workload_power_ratio"]


def test_a_power_limit_with_room_to_spare_gets_a_second_annealing(lutra, job, tmp_path):
    options = ["--bits", 3, "--epochs", 0, "--limit", 64, "--power", 0.9]
    done = lutra.run("design", *job, *options, "-o", tmp_path / "out")
    assert done.returncode == 0 and "synthesise more circuits" in done.stderr


def test_the_rival_is_kept_and_runs_in_onnx_runtime(lutra, data, searched):
    folder, result = searched
    rival = folder / result["rival"]["folder"]
    check_folder(lutra, data, rival, result["rival"])
    images, labels = read_example("t10k", 600)
    answers = runtime_logits(rival / "model.onnx", images[:, None] / 255).argmax(1)
    assert 100 * (answers == labels).mean() == pytest.approx(result["rival"]["top1"], abs=0.7)


def test_a_recoded_multiplier_says_so_and_can_be_used_again(lutra, data, searched):
    folder, result = searched
    assert "recoded" in result["name"]
    assert "level" in (folder / "multiplier.v").read_text()
    again = lutra.json("eval", MODEL, "--data", data, "--multiplier", folder / "multiplier.v")
    assert "recoded" in again["arithmetic"] and again["top1"] > 60


def test_files_of_different_designs_do_not_mix(lutra, data, tram, searched, tmp_path):
    folder = shutil.copytree(tram[0], tmp_path / "copy")
    for name in ("layers.json", "multiplier.txt", "design.json"):
        (folder / name).write_bytes((folder / name).read_bytes().replace(b"\n", b"\r\n"))
    assert lutra.json("eval", folder, "--data", data)["top1"] == tram[1]["top1"]
    shutil.copy(searched[0] / "model.onnx", folder)
    lutra.refuses("eval", folder, "--data", data, saying=["model.onnx", "has changed"])


def test_report_stands_alone_and_keeps_names_as_text(searched):
    page = (searched[0] / "report.html").read_text()
    assert "a <b>" in html.unescape(page) and "a <b>" not in page
    assert "TRAM 8x8" in page and "exact narrow" in page and "Dot diagram" in page
    assert 'src="http' not in page and "<script" not in page


def test_held_out_images_never_steer(lutra, data, tmp_path):
    other = small_data(tmp_path / "other", test=100)
    images, labels = read_example("t10k", 100)
    write_split(other, "t10k", 255 - images, labels[::-1])
    more, more_labels = read_example("t10k", 900)
    val = write_split(tmp_path / "val", "t10k", more[600:], more_labels[600:])
    for folder, name in ((data, "a"), (other, "b")):
        options = ["--val", val, "--limit", 100, "--power", 0.3, "--epochs", 0, "--bits", "4x5"]
        result = lutra.json(
            "design", MODEL, "--data", folder, *options, "--orderings", 1, "-o", tmp_path / name
        )
        assert result["held_out_images"] == 100
        assert [circuit["bits"] for circuit in lutra.record(tmp_path / name)["circuits"]] == ["4x5"]
    assert (tmp_path / "a/model.onnx").read_bytes() == (tmp_path / "b/model.onnx").read_bytes()


def test_signed_search_by_layer_with_few_circuits(lutra, data, job, tmp_path):
    options = ["--signed", "--per-layer", "--max-circuits", 3, "--epochs", 0, "--max-drop", 2]
    result = lutra.json("design", *job, *options, "-o", tmp_path / "out")
    design = lutra.record(tmp_path / "out")
    assert all(circuit["signed"] for circuit in design["circuits"])
    assert len({layer["circuit"] for layer in design["layers"]}) in (2, 3)
    check_folder(lutra, data, tmp_path / "out", result)


def test_candidates_and_a_budget_that_cannot_be_met(lutra, data, job, tmp_path):
    files = [tmp_path / "cut8.v", tmp_path / "cut10.blif"]
    for file, columns in zip(files, (8, 10), strict=True):
        lutra.json("mul", "gen", "--bits", 8, "--truncate", columns, "-o", file)
    options = ["--candidates", *files, "--max-drop", 0.01, "--epochs", 0, "-o", tmp_path / "out"]
    done = lutra.run("design", *job, *options, "--json")
    assert done.returncode == 1 and "no design met the budget" in done.stderr
    result = json.loads(done.stdout)
    assert (result["name"], result["budget_met"]) == ("cut8", False)
    assert result["shared_term_ratio"] > 0
    check_folder(lutra, data, tmp_path / "out", result)


def test_a_diverging_run_stops(lutra, job, tmp_path):
    done = lutra.run("design", *job, *TRAM, "--lr", 1e30, "-o", tmp_path)
    assert done.returncode == 1 and "NaN" in done.stderr
    assert not (tmp_path / "design.json").exists()


class TestBadInput:
    @pytest.fixture
    def refused(self, lutra, data, tmp_path):
        def check(*options, saying, model=MODEL, data=data, command="design", out="out"):
            arguments = [command, model, "--data", data, *options, "-o", tmp_path / out]
            lutra.refuses(*arguments, saying=saying)
            assert not (tmp_path / out).exists()

        return check

    def test_cut_off_model(self, refused, tmp_path):
        (tmp_path / "cut.onnx").write_bytes(MODEL.read_bytes()[:9999])
        refused(model=tmp_path / "cut.onnx", saying=["cut.onnx", "cut off"])

    def test_cut_off_data(self, refused, data, tmp_path):
        file = shutil.copytree(data, tmp_path / "data") / "train-images-idx3-ubyte"
        file.write_bytes(file.read_bytes()[:-1])
        refused(data=file.parent, saying=[file, "cut off"])

    def test_unknown_operators(self, refused, tmp_path):
        g = Builder()
        g("Celu", g("Hardmax", "x"))
        refused(model=g.save(tmp_path / "m.onnx"), saying=["m.onnx", "Celu, Hardmax"])

    @pytest.mark.parametrize("shape", [("batch", 3, 32, 32), ("n", "c", "h", "w")])
    def test_wrong_input_shape(self, refused, tmp_path, shape):
        g = Builder(shape)
        g("Conv", "x", g.weights(10, 3, 32, 32))
        refused(model=g.save(tmp_path / "m.onnx"), saying=["m.onnx", "shape", "28"])

    def test_label_out_of_range(self, refused, tmp_path):
        folder = small_data(tmp_path / "data")
        write_split(folder, "train", read_example("train", 3)[0], np.array([0, 10, 1]))
        refused(data=folder, saying=["train-labels", "record 2", "label 10"])

    def test_table_with_missing_rows(self, lutra, refused, tmp_path):
        table = tmp_path / "t.txt"
        lutra.json("mul", "gen", "--bits", 4, "-o", table)
        table.write_text("\n".join(table.read_text().splitlines()[:-3]))
        refused("--multiplier", table, command="retrain", saying=["t.txt", "256"])

    def test_unwritable_folder(self, refused, tmp_path):
        (tmp_path / "file").touch()
        refused(out="file/out", saying=["file/out", "cannot create"])

    def test_validation_on_images_that_are_not_its_own(self, refused, data):
        refused("--val", data, saying=["shares images with the test set"])
        refused("--val", data / "train-images-idx3-ubyte", saying=["training set"])

    def test_accuracy_near_chance(self, refused):
        refused("--std", 0.001, "--mean", 1, saying=["chance", "--mean"])

    def test_options_that_do_not_fit(self, refused):
        refused("--lambda", 1, saying=["--method tram"])
        refused("--method", "tram", "--max-drop", 1, saying=["--max-drop"])
        refused("--max-drop", "nan", saying=["--max-drop"])
        refused("--mean", "0.1,0.2,0.3", saying=["--mean has 3"])
