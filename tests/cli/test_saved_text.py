"""Each text format gives the same result however an editor or a system saved it."""

import pytest
from networks import ROOT

INPUTS = ROOT / "tests/fuzz/inputs"
MULTIPLIER = ["mul", "info", "--no-power", "--json"]
READERS = {
    "blif": (INPUTS / "blif/multiplier.blif", MULTIPLIER),
    "verilog": (INPUTS / "verilog/multiplier.v", MULTIPLIER),
    "rows": (INPUTS / "tables/triples.csv", MULTIPLIER),
    "array": (INPUTS / "tables/array.h", MULTIPLIER),
    "liberty": (INPUTS / "liberty/flip-flop.lib", ["mul", "library", "--json", "--liberty"]),
    "assembly": (INPUTS / "assembly/syntax.s", ["sim", "disassemble"]),
    "machine": (INPUTS / "machine/small.toml", ["sim", "machine", "--arch"]),
    "config": (INPUTS / "json/config.json", ["sim", "--json"]),
}


@pytest.mark.parametrize("reader", READERS)
def test_text_as_people_save_it(lutra, tmp_path, reader):
    sample, command = READERS[reader]
    folder = tmp_path / "données de l'été"
    folder.mkdir()
    path = folder / f"a b{sample.suffix.upper()}"

    def result(text, **saving):
        path.write_text(text, **saving)
        done = lutra.run(*command, path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    text = sample.read_text()
    clean = result(text)
    assert result(text, encoding="utf-8-sig", newline="\r\n") == clean
    assert result(text, encoding="utf-16", newline="\r\n") == clean
    assert result("\ufeff" + text, encoding="utf-16-be") == clean
    assert result("\n\n" + text.replace("  ", "\t").rstrip()) == clean
    path.write_text("")
    lutra.refuses(*command, path, saying=[path.name])
