"""The figures that `lutra mul` reports."""

import base64
import os
import re
import zlib
from pathlib import Path

import numpy as np
import pytest

OSU018 = Path("/usr/share/qflow/tech/osu018/osu018_stdcells.lib")

# MAE, largest error, error rate in percent and MSE, from the published tables.
PUBLISHED_ERRORS = {
    "OPACT1": (14.61, 516, 23.03, 1704.6),
    "OPACTDesign18": (405.60, 7684, 50.98, 782300.2),
    "mul8u_0AB": (37.07, 115, 97.72, 2007.8),
    "mul8u_1DMU": (426.28, 4084, 65.97, 645335.9),
    "mul8u_GJM": (1011.25, 9124, 74.91, 3689282.5),
    "mul8s_1KV9": (4.25, 17, 68.75, 34.2),
    "mul8s_1L2H": (53.33, 255, 74.61, 5461.8),
    "resnet18_w8a8_lbd0.3": (80.25, 321, 93.75, 9158.2),
}
# In the TRAM paper's order of power, with ratios from a separate run of Yosys on ASAP7.
REFERENCE_RATIOS = {
    "mul8u_0AB": 1.14,
    "OPACT1": 0.93,
    "mul8u_1DMU": 0.79,
    "OPACTDesign18": 0.64,
    "mul8u_GJM": 0.56,
}


@pytest.fixture
def generate(lutra, tmp_path):
    def write(name, bits, *options):
        lutra.json("mul", "gen", "--bits", bits, *options, "-o", tmp_path / name)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", PUBLISHED_ERRORS)
def test_published_circuits_give_their_tables(lutra, shared, tmp_path, name):
    tables = []
    for pattern in [f"{name}.blif", f"{name}.*txt"]:
        (path,) = (shared / "multipliers").rglob(pattern)
        info = lutra.json("mul", "info", path, "--no-power")
        found = (info["mae"], info["max_error"], 100 * info["error_rate"], info["mse"])
        assert found == pytest.approx(PUBLISHED_ERRORS[name], abs=0.051)
        lutra.json("mul", "convert", path, tmp_path / "table.npy")
        tables.append(np.load(tmp_path / "table.npy"))
    assert np.array_equal(*tables)


def test_power_on_asap7_and_on_the_table_fitted_to_it(lutra, shared, generate):
    files = [next((shared / "multipliers").rglob(f"{name}.blif")) for name in REFERENCE_RATIOS]
    files += [generate("truncated.blif", 8, "--truncate", 8), generate("narrow.blif", 4)]
    liberty = (shared / "cells").glob("*.lib.gz")
    full = lutra.json("mul", "info", *files, "--liberty", *liberty)["multipliers"]
    ratios = [info["power_ratio"] for info in full[:5]]
    assert ratios == sorted(ratios, reverse=True)
    assert ratios == pytest.approx(list(REFERENCE_RATIOS.values()), abs=0.10)
    for fitted, wanted in zip(lutra.json("mul", "info", *files)["multipliers"], full, strict=True):
        for key in ["area_um2", "delay_ps", "power_uw", "power_ratio"]:
            assert fitted[key] == pytest.approx(wanted[key], rel=0.08)


def test_the_built_in_library_is_what_the_fit_gives(lutra, shared, tmp_path):
    liberty = sorted((shared / "cells").glob("*.lib.gz"))
    lutra.json("mul", "library", "--liberty", *liberty, "--name", "ASAP7", "--fit", tmp_path / "f")

    def figures(path):
        return [line for line in path.read_text().splitlines() if not line.startswith("#")]

    assert figures(tmp_path / "f") == figures(lutra.program.parents[2] / "src/power/asap7.cells")


@pytest.mark.skipif(not OSU018.exists(), reason=f"needs {OSU018}")
def test_a_library_in_other_units(lutra, generate):
    info = lutra.json("mul", "info", generate("m.blif", 4), "--liberty", OSU018, "--orderings", 2)
    assert 1000 < info["area_um2"] < 5000
    assert 500 < info["delay_ps"] < 3000
    assert 0.05 < info["power_ratio"] < 0.25


def test_the_baseline_scores_one_in_any_format(lutra, generate):
    files = [generate("m.v", 8), generate("m.blif", 8), generate("m.txt", 8)]
    verilog, blif, table = lutra.json("mul", "info", *files, "--orderings", 2)["multipliers"]
    assert verilog["power_ratio"] == blif["power_ratio"] == 1
    assert verilog["power_ratio_spread"] > 0
    assert table["power_ratio"] is None


def test_seeds_matter_and_threads_do_not(lutra, generate):
    path = generate("m.blif", 5)
    command = ["mul", "info", path, "--baseline", generate("b.blif", 3), "--orderings", 2]
    first = lutra.json(*command, "--threads", 1)
    assert first["power_ratio"] > 2
    assert lutra.json(*command, "--threads", 2) == first
    assert lutra.json(*command, "--seed", 2)["power_uw"] != first["power_uw"]


def test_a_stream_of_operands(lutra, generate, tmp_path):
    path = generate("m.blif", 4, "--truncate", 2)
    stream = tmp_path / "stream.csv"
    stream.write_text("activation,weight\n" + "3,3\n4,3\n" * 50)
    command = ["mul", "info", path, "--baseline", generate("b.blif", 4), "--operands", stream]
    info = lutra.json(*command, "--orderings", 2)
    assert info["mean_error"] == -2.5
    assert 0 < info["workload_power_uw"] < info["power_uw"]
    assert 0 < info["workload_power_ratio"] < 1
    stream.write_text("3 3\n16 3\n")
    lutra.refuses(*command, saying=[stream, "activation 16"])


def test_a_distribution_of_operands(lutra, generate, tmp_path):
    (tmp_path / "d.txt").write_text("-1 0.25 1\n4 0.75 0\n")
    path = generate("m.txt", 4, "--signed", "--truncate", 2)
    info = lutra.json("mul", "info", path, "--distribution", tmp_path / "d.txt")
    assert (info["error_rate"], info["mean_error"]) == (0.25, -1.25)
    path = generate("m.txt", "3x4", "--truncate", 2)
    (tmp_path / "d.txt").write_text("1 0.25 1\n11 0.75 0\n")
    info = lutra.json("mul", "info", path, "--distribution", tmp_path / "d.txt")
    (tmp_path / "d.txt").write_text("Weight share,Activation share,Value\n1,0.25,1\n0,0.75,11\n")
    assert lutra.json("mul", "info", path, "--distribution", tmp_path / "d.txt") == info


def test_wide_circuits_are_sampled(lutra, generate):
    wide = lutra.json("mul", "info", generate("m.blif", 16, "--truncate", 9), "--no-power")
    expected = -sum((column + 1) * 2**column for column in range(9)) / 4
    assert not wide["exhaustive"]
    assert abs(wide["mean_error"] - expected) < 2 * wide["intervals"]["mean_error"] < 2


def test_map_reports_its_distance_and_the_modelled_power(lutra, tmp_path):
    theta = "1,1,1,1,0.174248,0.199563,0.194773,0.147112"
    command = ["mul", "map", "--theta", theta, "-o", tmp_path / "m.v"]
    published = lutra.json(*command)
    assert published["mse_to_target"] <= 772.7
    difference = (
        lutra.json(*command, "--costs", "library")["model_power"] - published["model_power"]
    )
    assert 0 < abs(difference) < 0.02


def test_the_page_compares_files_and_keeps_names_as_text(lutra, generate, tmp_path):
    files = [generate("<b>&.blif", 3, "--truncate", 1), generate("exact.blif", 3)]
    done = lutra.run("mul", "info", *files, "--orderings", 1, "--html", tmp_path / "page.html")
    assert [line.split()[0] for line in done.stdout.splitlines()[1:3]] == ["<b>&", "exact"]
    page = (tmp_path / "page.html").read_text()
    assert "<b>" not in page
    assert page.count("<circle") == 2
    png = base64.b64decode(re.findall(r'base64,([^"]+)', page)[0])
    lines = np.frombuffer(zlib.decompress(png[png.index(b"IDAT") + 4 :]), np.uint8).reshape(8, 9)
    both_odd = np.outer(np.arange(8)[::-1] & 1, np.arange(8) & 1)
    assert np.array_equal(lines[:, 1:], 127 * (1 - both_odd))


def test_a_missing_yosys_is_named(lutra, generate, tmp_path):
    absent = {**os.environ, "LUTRA_YOSYS": str(tmp_path / "yosys")}
    for path in [generate("m.v", 4), generate("m.blif", 4)]:
        done = lutra.run("mul", "info", path, env=absent)
        assert done.returncode == 1
        assert "cannot run Yosys" in done.stderr
    assert lutra.run("mul", "info", path, "--no-power", env=absent).returncode == 0
    assert lutra.run("mul", "info", path, "--orderings", 1, env={}).returncode == 0


@pytest.mark.parametrize("command", ["info", "gen", "map", "convert", "library"])
def test_help_has_an_example(lutra, command):
    assert f"lutra mul {command} " in lutra.run("mul", command, "--help").stdout.split("Example")[1]
