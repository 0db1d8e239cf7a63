"""Input past each limit of docs/limits.md is refused, within 2 GiB and 20 s of processor time."""

import gzip
import resource
import struct
import zlib

import numpy as np
import pytest
from networks import MODEL
from onnx import TensorProto, helper, numpy_helper

MIB = 1 << 20
LIBRARY = "library (l) { capacitive_load_unit (1, pf); nom_voltage : 1; %s }"


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2048 * MIB, 2048 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def sparse(size, start=b""):
    def write(path):
        with open(path, "wb") as file:
            file.write(start)
            file.truncate(len(start) + size)

    return write


def made(content):
    def write(path):
        data = content()
        path.write_bytes(data.encode() if isinstance(data, str) else data)

    return write


def repeated(start, piece, mebibytes, end=""):
    """As gzip members, which cost nothing to make or keep."""

    def content():
        block = gzip.compress(piece.encode() * (MIB // len(piece)))
        return gzip.compress(start.encode()) + block * mebibytes + gzip.compress(end.encode())

    return made(content)


def npy(*shape):
    text = f"{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return sparse(int(np.prod(shape)), b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text)


def subcircuits(levels, copies):
    models = (f".model m{i}\n" + f".subckt m{i + 1}\n" * copies + ".end\n" for i in range(levels))
    return made(lambda: "".join(models) + f".model m{levels}\n.end\n")


def elf(segments, size):
    header = struct.pack(
        "<16sHHIQQQIHHH6x", b"\x7fELF\2\1\1", 2, 243, 1, 0, 64, 0, 0, 64, 56, segments
    )
    return made(lambda: header + struct.pack("<IIQQQQQQ", 1, 5, 0, 0, 0, 0, size, 4) * segments)


def png():
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    size = struct.pack(">IIBBBBB", 100_000, 100_000, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + size) + chunk(b"IDAT")


def model(nodes, shape=(1, 1), **parts):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in "xy")
    graph = helper.make_graph(nodes, "m", [x], [y], parts.pop("constants", []))
    return helper.make_model(graph, **parts).SerializeToString()


def functions(levels, copies):
    def call(level):
        return helper.make_node(f"f{level}", ["x"], ["y"], domain="local")

    bodies = [
        helper.make_function("local", f"f{i}", ["x"], ["y"], [call(i + 1)] * copies, [])
        for i in range(levels)
    ]
    return made(lambda: model([call(0)], functions=bodies))


def copies():
    weights = numpy_helper.from_array(np.zeros(MIB, np.uint8), "w")
    nodes = [helper.make_node("Identity", ["w"], [f"w{i}"]) for i in range(10_000)]
    return model(nodes, constants=[weights])


def relu(*shape):
    return made(lambda: model([helper.make_node("Relu", ["x"], ["y"])], shape))


MULTIPLIER = "mul info {} --no-power"
LIBERTY = "mul library --liberty {}"
SMALL = "tinymistral-248m"
DATA = "eval MODEL --threads 1 --data {}"
CASES = {
    "m.blif": (MULTIPLIER, sparse(17 * MIB), "16 MiB"),
    "m.v.gz": (MULTIPLIER, repeated("", " ", 4096), "16 MiB"),
    "deep.blif": (MULTIPLIER, subcircuits(100_000, 1), "64 levels"),
    "wide.blif": (MULTIPLIER, subcircuits(50, 2), "million connections"),
    "name.blif": (MULTIPLIER, made(lambda: ".model " + "m" * 4097), "4096 characters"),
    "t.txt": (MULTIPLIER, sparse(513 * MIB), "512 MiB"),
    "line.txt.gz": (MULTIPLIER, repeated("", "1 ", 300), "1 MiB"),
    "rows.txt.gz": (MULTIPLIER, repeated("", "1 " * 1023 + "1\n", 400), "12x12"),
    "t.h.gz": (MULTIPLIER, repeated("t = {", "1,", 200, "};"), "12x12"),
    "t.npy": (MULTIPLIER, npy(16384, 16384), "4096"),
    "c.lib": (LIBERTY, sparse(1025 * MIB), "1024 MiB"),
    "groups.lib": (LIBERTY, made(lambda: "g () {" * 1_000_000), "limit of 32"),
    "brackets.lib": (
        LIBERTY,
        made(
            lambda: (
                LIBRARY
                % (
                    "cell (c) { area : 1; pin (A) { direction : input; } "
                    'pin (Y) { direction : output; function : "' + "(" * 10**7 + '"; } }'
                )
            )
        ),
        "256 brackets",
    ),
    "p.s.gz": ("sim exec {}", repeated("", "a;", 100), "16 MiB"),
    "p.s": ("sim exec {}", made(lambda: ".zero 200000000\n" * 100), "256 MiB"),
    "large.elf": ("sim exec {}", elf(1, 1 << 40), "256 MiB"),
    "many.elf": ("sim exec {}", elf(60_000, 4), "limit of 64"),
    "m.toml": ("sim machine --arch {}", sparse(2 * MIB), "1 MiB"),
    "dots.toml": ("sim machine --arch {}", made(lambda: "a." * 500_000 + "a = 1"), "4096"),
    "lists.toml": ("sim machine --arch {}", made(lambda: "a = " + "[" * 500_000), "256"),
    "config.json": ("sim {}", made(lambda: "[" * 2 * MIB + "]" * 2 * MIB + " "), "4 MiB"),
    "plan.json": (f"sim {SMALL} --plan {{}}", made(lambda: "[" * MIB), "nested"),
    "s.csv.gz": (f"sim sweep {SMALL} --merge {{}}", repeated("", ",", 100), "64 million"),
    "m.onnx": ("inspect {}", sparse(2048 * MIB), "2047 MiB"),
    "deep.onnx": ("inspect {}", functions(1000, 1), "limit of 64"),
    "wide.onnx": ("inspect {}", functions(50, 2), "million nodes"),
    "copies.onnx": ("inspect {}", made(copies), "64 times"),
    "axes.onnx": ("inspect {}", relu(*[1] * 65), "limit of 64"),
    "elements.onnx": ("inspect {}", relu(1, 10**7, 10**7), "elements"),
    "examples.npy": (DATA, npy(2 * 10**9, 1), "billion"),
    "axes.npy": (DATA, npy(*[1] * 65), "limit of 64"),
    "images/i.png": (DATA, made(png), "128 million pixels"),
    "images/" + "a/" * 17 + "i.png": (DATA, made(png), "16 folders"),
}


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_refused(lutra, tmp_path, name):
    command, write, limit = CASES[name]
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    write(tmp_path / name)
    given = tmp_path / name.split("/")[0]
    words = [{"{}": given, "MODEL": MODEL}.get(word, word) for word in command.split()]
    done = lutra.run(*words, preexec_fn=cap)
    assert done.returncode == 2, done.stderr
    assert given.name in done.stderr and limit in done.stderr


def external(location):
    weights = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[1, 1], data_location=1)
    weights.external_data.add(key="location", value=location)
    return model([helper.make_node("MatMul", ["x", "w"], ["y"])], constants=[weights])


def test_external_data_opens_in_a_download_cache_and_reaches_nothing_else(lutra, tmp_path):
    blobs, folder = tmp_path / "blobs", tmp_path / "snapshots/main"
    blobs.mkdir()
    folder.mkdir(parents=True)
    for file in (blobs / "data", tmp_path / "secret"):
        file.write_bytes(bytes(4))
    for link, target in [
        ("m.onnx", "../../blobs/model"),
        ("m.onnx_data", "../../blobs/data"),
        ("file", "../../secret"),
        ("up", "../.."),
        ("loop", "loop"),
    ]:
        (folder / link).symlink_to(target)
    (blobs / "model").write_bytes(external("m.onnx_data"))
    assert lutra.run("inspect", folder / "m.onnx").returncode == 0
    for location in ["file", "up/secret", "file\0/../m.onnx_data", "../../blobs/data"]:
        (blobs / "model").write_bytes(external(location))
        lutra.refuses("inspect", folder / "m.onnx", saying=["outside its folder"])
    for location in ["loop", "a" * 5000]:
        (blobs / "model").write_bytes(external(location))
        lutra.refuses("inspect", folder / "m.onnx", saying=["m.onnx", "external data"])
