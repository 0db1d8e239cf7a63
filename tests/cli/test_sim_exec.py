import random
import shutil
import subprocess

import pytest
from networks import ROOT

GCC = "riscv64-unknown-elf-gcc"
QEMU = "qemu-riscv64"
needs_gcc = pytest.mark.skipif(not shutil.which(GCC), reason=f"needs {GCC}")
needs_qemu = pytest.mark.skipif(not shutil.which(QEMU), reason=f"needs {QEMU}")

REGISTER = """add sub sll slt sltu xor srl sra or and addw subw sllw srlw sraw mul mulh mulhsu mulhu
div divu rem remu mulw divw divuw remw remuw sgt sgtu"""
IMMEDIATE = "addi slti sltiu xori ori andi addiw"
SHIFTS = "slli srli srai slliw srliw sraiw"
UNARY = "mv not neg negw sext.w seqz snez sltz sgtz"
LOADS = "lb lh lw ld lbu lhu lwu"
BRANCHES = "beq bne blt bge bltu bgeu bgt ble bgtu bleu beqz bnez blez bgez bltz bgtz"
FLAGS = "-march=rv64im -mabi=lp64 -ffreestanding -nostdlib -static -mno-relax"
EDGES = [0, 1, -1, 31, 32, 63, 2**31 - 1, -(2**31), 2**31, 2**32 - 1, 2**63 - 1, -(2**63)]

C_PROGRAM = r"""
static long words[200];
static long call(long n, long a, const void *b, long c) {
  register long a0 asm("a0") = a, a2 asm("a2") = c, a7 asm("a7") = n;
  register const void *a1 asm("a1") = b;
  asm volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
  return a0;
}
static void print(long v) {
  char digit = '0' + (v < 0 ? -(v % 10) : v % 10);
  if (v / 10) print(v / 10); else if (v < 0) call(64, 1, "-", 1);
  call(64, 1, &digit, 1);
}
static void sort(long *a, int n) {
  if (n < 2) return;
  int k = 0;
  for (int i = 0; i < n; ++i) if (a[i] <= a[n - 1]) { long t = a[i]; a[i] = a[k]; a[k++] = t; }
  sort(a, k - 1);
  sort(a + k, n - k);
}
void _start(void) {
  unsigned long s = 1;
  for (int i = 0; i < 200; ++i) {
    s = s * 6364136223846793005ul + 1442695040888963407ul;
    switch (s >> 61) {
      case 0: words[i] = (signed char)s; break;
      case 1: words[i] = (unsigned short)s; break;
      case 2: words[i] = (int)s / (i + 1); break;
      case 3: words[i] = (unsigned)s % (i + 1u); break;
      case 4: words[i] = (__int128)(long)s * -i >> 64; break;
      default: words[i] = s;
    }
  }
  sort(words, 200);
  for (int i = 0; i < 200; ++i) { print(words[i]); call(64, 1, "\n", 1); }
  call(93, words[7], 0, 0);
}
"""


def build(source, *flags):
    program = source.with_suffix(".elf")
    subprocess.run(
        [GCC, *FLAGS.split(), f"-I{ROOT}/include", *flags, source, "-o", program], check=True
    )
    return program


def outcome(*command):
    done = subprocess.run(command, capture_output=True)
    return done.returncode, done.stdout


def random_program(seed):
    """Every instruction on edge and random operands. Each result goes to the output."""
    rng = random.Random(seed)
    lines = [".globl _start", "_start: la s0, results", "mv s1, s0", "la s2, scratch + 16"]

    def record(*instructions):
        for register in ("t0", "t1"):
            lines.append(f"li {register}, {rng.choice([*EDGES, *[rng.getrandbits(64)] * 4])}")
        lines.extend([*instructions, "sd t2, 0(s1)", "addi s1, s1, 8"])

    for _ in range(60):
        for name in REGISTER.split():
            record(f"{name} t2, t0, t1")
        for name in IMMEDIATE.split():
            record(f"{name} t2, t0, {rng.choice([-2048, -1, 0, 2047, rng.randrange(-2048, 2048)])}")
        for name in SHIFTS.split():
            record(f"{name} t2, t0, {rng.randrange(32 if name.endswith('w') else 64)}")
        for name in UNARY.split():
            record(f"{name} t2, t0")
        for name in LOADS.split():
            store = f"s{rng.choice('bhwd')} t0, {rng.randrange(-8, 8)}(s2)"
            record(store, f"{name} t2, {rng.randrange(-8, 8)}(s2)")
        for name in BRANCHES.split():
            operands = "t0" if name.endswith("z") else "t0, t1"
            record("li t2, 1", f"{name} {operands}, 1f", "li t2, 0", "1:")
        record(f"lui t2, {rng.getrandbits(20)}")
        record("jal t0, 1f", "j 2f", "1: auipc t2, 0x80000", "jalr t1, 1(t0)", "2: sub t2, t2, t1")
    lines += ["fence", "li a0, 1", "mv a1, s0", "sub a2, s1, s0", "li a7, 64", "ecall"]
    lines += ["li a0, 300", "li a7, 93", "ecall", ".data", "scratch: .zero 32"]
    return "\n".join([*lines, "results: .zero 40000", ""])


@needs_gcc
@needs_qemu
def test_the_interpreter_and_the_assembler_agree_with_qemu_and_gcc(lutra, tmp_path):
    source = tmp_path / "random.s"
    source.write_text(random_program(1))
    program = build(source)
    expected = outcome(QEMU, program)
    assert (expected[0], len(expected[1])) == (44, 60 * 77 * 8)
    for file in (program, source):
        assert outcome(lutra.program, "sim", "exec", file, "--exit-code") == expected


@needs_gcc
@needs_qemu
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_compiled_c_agrees_with_qemu(lutra, tmp_path, level):
    (tmp_path / "sort.c").write_text(C_PROGRAM)
    program = build(tmp_path / "sort.c", level)
    expected = outcome(QEMU, program)
    assert len(expected[1].split()) == 200
    assert outcome(lutra.program, "sim", "exec", program, "--exit-code") == expected


@needs_gcc
def test_the_c_example(lutra, tmp_path):
    source = tmp_path / "gemv.c"
    shutil.copy(ROOT / "examples/csram/gemv.c", source)
    program = build(source, "-O2", "-Wall", "-Werror")
    run = lutra.json("sim", "exec", program)
    assert (run["text"], run["exit_code"]) == ("lutmm_1k equals the plain loop\n", 0)
    assert run["lutmm_instructions"] == 1
    assert "lutmm_1k 0, 0, " in lutra.run("sim", "disassemble", program).stdout

    cut = tmp_path / "cut.elf"
    cut.write_bytes(program.read_bytes()[:200])
    lutra.refuses("sim", "exec", cut, saying=["cut.elf", "cut off"])
    lutra.refuses("sim", "exec", build(source, "-march=rv64imc"), saying=["-march=rv64im"])


def test_the_assembly_example_as_windows_saves_it(lutra, tmp_path):
    text = (ROOT / "examples/csram/gemv.s").read_text()
    source = tmp_path / "GEMV.S"
    source.write_text(text.replace("    ", "\t"), encoding="utf-8-sig", newline="\r\n")
    run = lutra.json("sim", "exec", source)
    assert (run["text"], run["exit_code"]) == ("the sums are right\n", 0)
    assert 0 < run["array_cycles"] < run["cycles"]


def test_faults_exit_2_and_name_the_file(lutra, tmp_path):
    lutra.refuses("sim", "exec", lutra.program, saying=["64-bit RISC-V"])
    source = tmp_path / "loop.s"
    source.write_text("1: addi a0, a0, 1\nj 1b\n")
    lutra.refuses("sim", "exec", source, "--max-cycles", 1000, saying=["loop.s", "endless"])
