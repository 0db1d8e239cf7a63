import json
import pickle
import subprocess

import numpy as np
import pytest
from fashion import PROGRAM

import lutra
from lutra import Multiplier


def printed(*args):
    return json.loads(subprocess.check_output([PROGRAM, *map(str, args), "--json"]))


@pytest.mark.parametrize("signed", [False, True])
def test_table_gemm_sums_the_tables_products(signed):
    random = np.random.default_rng(0)
    table = random.integers(-40000, 40000, (16, 64))
    x = random.integers(0, 64, (37, 53)) - 32 * signed
    w = (random.integers(0, 16, (53, 19)) - 8 * signed).astype(np.int8).T
    sums = lutra.table_gemm(Multiplier.from_table(table, signed=signed), x, w)
    assert np.array_equal(sums, table[w[None], x[:, None]].sum(2))


@pytest.mark.parametrize("byte", [np.uint8, np.int8])
def test_table_gemm_takes_bytes_as_they_are(byte):
    x, w = np.random.default_rng(0).integers(0, 256, (2, 19, 70)).astype(byte)
    exact = Multiplier.generate(8, signed=byte == np.int8)
    assert np.array_equal(lutra.table_gemm(exact, x[:1], w), x[:1].astype(int) @ w.T)
    assert np.array_equal(
        lutra.table_gemm(exact, x[:, ::2], w[:, ::2]), x[:, ::2].astype(int) @ w[:, ::2].T
    )
    with pytest.raises(lutra.InputError, match="activations run from"):
        lutra.table_gemm(Multiplier.generate(8, signed=byte != np.int8), x, w)


def test_table_gemm_refuses_what_the_multiplier_cannot_take():
    exact, ones = Multiplier.generate(4), np.ones((2, 3), int)
    with pytest.raises(lutra.InputError, match="weights run from 0 to 15, and one is 16"):
        lutra.table_gemm(exact, ones, 16 * ones)
    with pytest.raises(lutra.InputError, match="depth"):
        lutra.table_gemm(exact, ones, ones.T)
    with pytest.raises(TypeError):
        lutra.table_gemm(exact, ones / 2, ones)
    with pytest.raises(lutra.InputError, match="power of two"):
        Multiplier.from_table(ones)
    with pytest.raises(lutra.InputError, match="32 bits"):
        Multiplier.from_table(np.eye(4, dtype=int) << 31)


def test_a_multiplier_is_the_same_to_python_and_to_the_program(tmp_path):
    multiplier = Multiplier.generate("5x6", truncate=4)
    multiplier.save(tmp_path / "m.blif")
    info = printed("mul", "info", tmp_path / "m.blif", "--no-power")
    assert multiplier.errors()["nmed"] == info["nmed"] > 0
    assert lutra.command("mul", "info", tmp_path / "m.blif", no_power=True) == info
    for copy in Multiplier.load(tmp_path / "m.blif"), pickle.loads(pickle.dumps(multiplier)):
        assert copy.bits == (5, 6) and copy.has_circuit
        assert np.array_equal(copy.table(), multiplier.table())


def test_the_simulator_gives_the_programs_figures():
    figures = lutra.simulate("llama2-7b", bits=4, batch=2, context=8)
    expected = printed("sim", "llama2-7b", "--bits", 4, "--batch", 2, "--context", 8)
    assert figures["tokens_per_second"] == expected["tokens_per_second"] > 0
    with pytest.raises(lutra.InputError, match="--colour"):
        lutra.simulate("llama2-7b", colour="red")
