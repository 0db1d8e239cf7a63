"""Every format that `lutra mul` reads and writes."""

import gzip
import subprocess

import numpy as np
import pytest

MARKER = "LUT for approximate multiplier:\n"


def table_of(lutra, path, *options):
    """As [activation code][weight code]."""
    out = path.parent / "converted.npy"
    lutra.json("mul", "convert", path, out, *options)
    return np.load(out)


def values(bits, signed):
    codes = np.arange(1 << bits)
    return np.where(signed & (codes >> (bits - 1) == 1), codes - (1 << bits), codes)


def lopsided(bits, signed):
    """An approximate table that changes if its operands are swapped."""
    return np.outer(values(bits, signed) & ~1, values(bits, signed))


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("extension", ["v", "blif", "txt", "npy", "bin", "h"])
def test_what_is_written_reads_back(lutra, tmp_path, extension, signed):
    bits = "8x8" if extension == "bin" else "5x3"
    options = ["--bits", bits, "--truncate", 2, *(["--signed"] if signed else [])]
    lutra.json("mul", "gen", *options, "-o", tmp_path / "direct.npy")
    path = tmp_path / f'module "it\'s"; $(x).{extension.upper()}'
    lutra.json("mul", "gen", *options, "-o", path)
    assert np.array_equal(table_of(lutra, path), np.load(tmp_path / "direct.npy"))
    info = lutra.json("mul", "info", path, "--no-power")
    assert (info["bits"], info["signed"], info["max_error"]) == (bits, signed, 5)


@pytest.mark.parametrize("signed", [False, True])
def test_other_tools_tables(lutra, tmp_path, signed):
    table = lopsided(8, signed)
    table.astype("<u2").tofile(tmp_path / "tf.bin")
    np.save(tmp_path / "torch.npy", table.astype("int32"))
    np.save(tmp_path / "fortran.npy", np.asfortranarray(table.astype(">f8")))
    by_value = np.roll(table, 128, axis=(0, 1)) if signed else table
    np.savetxt(tmp_path / "matrix.txt", by_value)
    np.savetxt(tmp_path / "matrix.csv.gz", by_value, fmt="%d", delimiter=",", header="title")
    rows = ",\n".join("{" + ", ".join(map(str, row)) + "}" for row in table)
    (tmp_path / "adapt.h").write_text(
        f"#include <stdint.h>\n/* a = {{1}}; */\nconst int16_t lut [256][256] = {{\n{rows}}};\n"
    )
    for path in list(tmp_path.iterdir()):
        assert np.array_equal(table_of(lutra, path), table), path
    assert np.array_equal(table_of(lutra, tmp_path / "tf.bin", "--swap-operands"), table.T)


def tram_rows(table, separator=" "):
    return [separator.join(map(str, (*at, product))) for at, product in np.ndenumerate(table)]


def test_a_table_as_users_save_it(lutra, tmp_path):
    table = lopsided(3, False)
    texts = [
        "\ufeffINFO: 1 2 3\r\n" + MARKER + "\r\n".join(tram_rows(table, "\t")) + "\r\n\r\n",
        "a,b,product\n\n" + "\n".join(reversed(tram_rows(table, ", "))),
        "Weight;Activation;Product\n" + "\n".join(tram_rows(table.T, ";")),
        "# weight activation product\n" + "\n".join(tram_rows(table.T)),
        ",Product,note,Weight,Activation\n"
        + "".join(f"{8 * x + w},{p},a b,{w},{x}\n" for (x, w), p in np.ndenumerate(table)),
        MARKER + "\n".join(tram_rows(table)) + "\nLUT for the gradient of a:\n0 0 0.5\n",
    ]
    for text in texts:
        (tmp_path / "t.txt").write_bytes(text.encode())
        assert np.array_equal(table_of(lutra, tmp_path / "t.txt"), table)


ROWS = tram_rows(lopsided(3, False))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.txt", "\n".join(ROWS[:-1]), "rows are missing"),
        ("t.txt", "\n".join(ROWS[:32]), "rows are missing"),
        ("t.txt", "\n".join([*ROWS, ROWS[9]]), "two rows for the operands 1 and 1"),
        ("t.txt", "\n".join([*ROWS[:-1], "7 7 x"]), "line 64"),
        ("t.txt", "\n".join(["0 n/a 0", *ROWS[1:]]), "line 1 is neither"),
        ("t.txt", "\n".join(["0 #DIV/0! 0", *ROWS[1:]]), "line 1 holds the spreadsheet error"),
        ("t.csv", "0;0;0\n0;1;0,5", "decimal point"),
        ("t.txt", "\n".join(f"{i} {row}" for i, row in enumerate(ROWS)), "4 columns"),
        ("t.txt", "", "no table"),
        ("t.bin", "short", "131072 bytes"),
        ("t.npy", "short", "not a NumPy"),
        ("t.h", "int lut[4][4] = {{1, 2, 3, 4}};", "holds 4 products"),
        ("t.pdf", "", "unknown format"),
        ("t.v", "module m(input [3:0] a, b, output [7:0] p);\nassign p = a *;", "line:2"),
        ("t.v", "module m(input [3:0] a, b, c, output [7:0] p); endmodule", "found 3"),
        ("t.v", "module m(input [3:0] a, b, output [7:0] p); fa u(a, b, p); endmodule", '"fa"'),
        (
            "t.v",
            "module m(input [3:0] a, b, output reg [7:0] p); always @* if (a) p = a * b; endmodule",
            "latch",
        ),
        (
            "t.v",
            "module m(input [3:0] a, b, output [7:0] p); assign p = a * b ^ p[0]; endmodule",
            "loop",
        ),
        ("t.v", '`include "other.v"', "`include"),
        ("t.v", "module m; initial $readmemh(1, x); endmodule", "$readmemh"),
        ("t.sv", 'module m; import "DPI-C" function int abs(int x); endmodule', "string"),
        ("t.sv", "`define J(a, b) a``b", "pastes"),
    ],
)
def test_bad_files_are_named_with_the_cause(lutra, tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    lutra.refuses("mul", "info", tmp_path / name, saying=[name, cause])


def test_verilog_in_any_style(lutra, tmp_path):
    source = r"""`timescale 1ns / 1ps
`define TOP 2
// A helper comes first, "quoted" and wider than the top.
module times #(parameter N = 12) (input [N-1:0] x, y, output reg [2*N-1:0] z);
  always @(*) z = x * y;
endmodule
(* blackbox, src = "a; b" *) module \m;!ls (Out, IN1, IN2);
  output [5:0] Out;
  input [0:`TOP] IN1;
  input [3:1] IN2;
  // synopsys translate_off
  initial $display("hello");
  // synopsys translate_on
  times #(3) u ({IN1[0:1], 1'b0}, $unsigned(IN2), Out);
endmodule
"""
    path = tmp_path / "-p 'a b\".v.gz"
    path.write_bytes(gzip.compress(("\ufeff" + source.replace("\n", "\r\n")).encode()))
    assert np.array_equal(table_of(lutra, path), lopsided(3, False))
    assert table_of(lutra, path, "--top", "m;!ls").shape == (8, 8)
    lutra.refuses("mul", "info", path, "--top", "m; !ls", saying=["no module is named"])


def test_signedness_is_told_and_can_be_forced(lutra, tmp_path):
    lutra.json("mul", "gen", "--bits", 4, "--signed", "-o", tmp_path / "s.blif")
    assert "read as signed" in lutra.run("mul", "info", tmp_path / "s.blif", "--no-power").stderr
    forced = lutra.json("mul", "info", tmp_path / "s.blif", "--no-power", "--unsigned")
    assert forced["mae"] > 10
    assert "look signed" in forced["notes"][0]


def test_small_products_do_not_pass_for_signed(lutra, tmp_path):
    np.save(tmp_path / "small.npy", lopsided(4, False) // 8)
    assert not lutra.json("mul", "info", tmp_path / "small.npy")["signed"]


def test_a_table_cannot_become_a_circuit(lutra, tmp_path):
    lutra.json("mul", "gen", "--bits", 4, "-o", tmp_path / "t.txt")
    lutra.refuses("mul", "convert", tmp_path / "t.txt", tmp_path / "t.v", saying=["no circuit"])
    lutra.refuses("mul", "convert", tmp_path / "t.txt", tmp_path / "t.bin", saying=["8x8"])


@pytest.mark.parametrize(
    "command",
    [
        ["map", "--theta", "1,1,1,1,0.174248,0.199563,0.194773,0.147112"],
        ["map", "--bits", "4x6", "--theta", "0.5,0,0.7,0.4,0.3", "--tree", "array"],
        ["gen", "--bits", "6x5", "--signed", "--truncate", "3", "--tree", "wallace"],
    ],
)
def test_icarus_gets_the_table_from_the_verilog(lutra, tmp_path, command):
    for name in ["mul.v", "mul.npy"]:
        lutra.json("mul", *command, "-o", tmp_path / name)
    table = np.load(tmp_path / "mul.npy")
    x_bits, w_bits = (size.bit_length() - 1 for size in table.shape)
    (tmp_path / "bench.v").write_text(f"""module bench;
  reg [{x_bits}:1] x; reg [{w_bits}:1] w; integer i;
  mul unit (.activation(x), .weight(w));
  initial for (i = 0; i < {table.size}; i = i + 1) begin
    {{x, w}} = i; #1 $display("%0d", unit.product);
  end
endmodule""")
    tools = lutra.program.parents[2] / ".conda/bin"
    subprocess.run([tools / "iverilog", "bench.v", "mul.v"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tools / "vvp", "a.out"], cwd=tmp_path)
    assert list(map(int, printed.split())) == table.ravel().tolist()
