import re
import resource
import shutil
import subprocess

import gguf
import numpy as np
import pytest
from llms import write_llm, write_text


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_llm(tmp_path_factory.mktemp("llm") / "petit modèle.GGUF")


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    return write_text(tmp_path_factory.mktemp("text") / "text.txt")


def llama_cpp(*command, ending):
    """Its log has a thread of its own, whose last lines a busy machine loses at exit."""
    for _ in range(20):
        done = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, check=True, input=""
        )
        if ending in done.stdout + done.stderr:
            return done
    pytest.fail(done.stderr)


def test_stories_give_llama_cpps_greedy_text(lutra, shared):
    stories = shared / "llm/stories260K.gguf"
    prompt = "Once upon a time"
    ours = lutra.json("llm", "run", stories, "-p", prompt, "-n", 100, "--temp", 0)
    assert ours["text"].startswith(", there was a little girl named Lily. She loved to play")
    theirs = llama_cpp(
        "llama-completion",
        "-m",
        stories,
        "-p",
        prompt,
        "-n",
        100,
        "--temp",
        0,
        "-t",
        1,
        ending="total time",
    )
    assert theirs.stdout.strip() == (prompt + ours["text"]).strip()


def test_perplexity_is_llama_cpps(lutra, model, text):
    ours = lutra.json("llm", "perplexity", model, "-f", text, "--ctx", 64, "--chunks", 9)
    theirs = llama_cpp(
        "llama-perplexity",
        "-m",
        model,
        "-f",
        text,
        "-c",
        64,
        "-b",
        64,
        "--chunks",
        9,
        "-t",
        1,
        ending="PPL =",
    )
    value, error = re.search(r"PPL = (\S+) \+/- (\S+)", theirs.stdout + theirs.stderr).groups()
    assert ours["perplexity"] == pytest.approx(float(value), rel=1e-3)
    assert ours["standard_error"] == pytest.approx(float(error), rel=1e-2)
    assert ours["scored_tokens"] == 9 * 31


def test_text_as_windows_saves_it_scores_the_same(lutra, model, text, tmp_path):
    saved = tmp_path / "saved.txt"
    saved.write_bytes(text.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    scores = [lutra.json("llm", "perplexity", model, "-f", file) for file in (text, saved)]
    assert scores[0]["perplexity"] == scores[1]["perplexity"]
    saved.write_text(text.read_text(), encoding="utf-16-le")  # With no byte-order mark.
    lutra.refuses("llm", "perplexity", model, "-f", saved, saying=[saved, "UTF-8"])
    saved.write_text("too short")
    lutra.refuses("llm", "perplexity", model, "-f", saved, saying=[saved, "fewer than"])


def test_a_batch_gives_each_prompt_its_own_text(lutra, model, tmp_path):
    prompts = ["a cat", "猫が座った", "x"]
    file = tmp_path / "prompts.txt"
    file.write_bytes(" \r\n\r\n".join(prompts).encode("utf-8-sig"))
    options = ["-n", 20, "--temp", 1]
    batch = lutra.json("llm", "run", model, "-f", file, *options, "--seed", 5)["sequences"]
    alone = [
        lutra.json("llm", "run", model, "-p", prompt, *options, "--seed", 5 + index)["text"]
        for index, prompt in enumerate(prompts)
    ]
    assert [sequence["text"] for sequence in batch] == alone
    assert lutra.json("llm", "run", model, "-p", prompts[0], *options)["text"] != alone[0]


def test_random_bytes_stream_as_valid_utf8(lutra, model):
    command = ["llm", "run", model, "-p", "Привет 世界 😀", "-n", "30", "--temp", "2"]
    streamed = subprocess.run([lutra.program, *command], capture_output=True, check=True).stdout
    assert streamed.decode() == lutra.json(*command)["text"] + "\n"
    assert "\ufffd" in streamed.decode()


def test_chat_uses_the_models_template(lutra, model, tmp_path):
    spelled = "<|im_start|>user\nhi<|im_end|>\n<|im_start|>assistant\n"
    runs = [
        lutra.json("llm", "run", model, "--ctx", 99, "-n", 8, *prompt)
        for prompt in (["--chat", "-p", "hi"], ["-p", spelled])
    ]
    assert runs[0]["text"] == runs[1]["text"]
    assert runs[0]["prompt_tokens"] == runs[1]["prompt_tokens"] > 40
    plain = write_llm(tmp_path / "plain.gguf", chat=False)
    lutra.refuses("llm", "run", plain, "--chat", "-p", "hi", saying=[plain, "no chat template"])


def test_the_context_bounds_prompt_and_text(lutra, model):
    lutra.refuses("llm", "run", model, "-p", "x" * 70, saying=["72 tokens", "context of 64"])
    result = lutra.json("llm", "run", model, "-p", "x" * 60, "-n", 1000)["sequences"][0]
    assert (result["tokens"], result["stop"]) == (3, "context")


def test_each_width_is_larger_and_nearer_and_the_kernels_agree(lutra, model, text, tmp_path):
    def score(file, *options):
        return lutra.json("llm", "perplexity", file, "-f", text, *options)

    sizes = []
    exact = score(model)["perplexity"]
    for bits in range(2, 9):
        file = tmp_path / f"{bits}.gguf"
        sizes.append(lutra.json("llm", "quantize", model, file, "--bits", bits)["bytes"])
        assert sizes[-1] == file.stat().st_size
        lut, dot = score(file, "--kernel", "lut"), score(file, "--kernel", "dot")
        assert lut["perplexity"] == dot["perplexity"] == pytest.approx(exact, rel=4 / 2**bits)
        assert (lut["kernel"][:3], dot["kernel"][:3]) == ("lut", "dot")
    assert sizes == sorted(set(sizes))
    stored = gguf.GGUFReader(tmp_path / "7.gguf")
    assert stored.fields["lutra.codes.version"].contents() == 1
    assert {tensor.tensor_type.name for tensor in stored.tensors} == {"I8", "F32"}


def test_quantize_follows_a_plan_and_loses_nothing(lutra, model, tmp_path):
    plan = tmp_path / "plan.json"
    plan.write_text('{"version": 1, "layers": [3, {"bits": 5, "ffn_up": 7}]}', "utf-8-sig")
    out = tmp_path / "out.gguf"
    lutra.json("llm", "quantize", model, out, "--plan", plan)
    fields = gguf.GGUFReader(out).fields
    names = ["blk.0.ffn_up", "blk.1.ffn_up", "blk.1.attn_q"]
    assert [fields[f"lutra.bits.{name}.weight"].contents() for name in names] == [3, 7, 5]

    before = out.read_bytes()
    lutra.json("llm", "quantize", model, out, "--plan", plan, "--threads", 1)
    lutra.refuses("llm", "quantize", out, out, "--bits", 2, saying=["is an input"])
    broken = write_llm(tmp_path / "nan.gguf", edit=lambda t: t["output.weight"].fill(np.nan))
    lutra.refuses(
        "llm", "quantize", broken, out, "--bits", 4, "--no-calibration", saying=["output.weight"]
    )
    assert out.read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 3


def test_a_type_without_a_kernel_runs_with_a_note(lutra, tmp_path):
    def blocks(values):
        one = np.frombuffer(np.float16(0.002).tobytes() + bytes(range(16)), np.uint8)
        return np.tile(one, (len(values), values.shape[1] // 32))

    file = write_llm(tmp_path / "iq.gguf", kind=(gguf.GGMLQuantizationType.IQ4_NL, blocks))
    done = lutra.run("llm", "run", file, "-p", "a", "-n", 2)
    assert done.returncode == 0
    assert "no kernel reads iq4_nl" in done.stderr


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"architecture": "mamba"}, 'unknown architecture "mamba"'),
        ({"keys": {"block_count": 3}}, "blk.2.attn_q.weight is missing"),
        ({"keys": {"block_count": 1}}, "no place in a 1-layer"),
        ({"keys": {"block_count": 4_000_000_000}}, "llama.block_count"),
        ({"keys": {"block_count": "two"}}, "should be one number"),
        ({"keys": {"embedding_length": None}}, "embedding_length is missing"),
        ({"keys": {"feed_forward_length": 128}}, "is 96 x 64, but the metadata makes it 128 x 64"),
        ({"keys": {"attention.head_count": 0}}, "head_count is 0"),
        ({"keys": {"attention.head_count_kv": 3}}, "does not divide"),
        ({"keys": {"rope.scaling.type": "magic"}}, "magic"),
        ({"keys": {"expert_count": 8}}, "experts"),
        ({"keys": {"split.count": 2}}, "split"),
        ({"keys": {"lutra.codes.version": 2}}, "version 2"),
        ({"keys": {"tokenizer.ggml.add_bos_token": "yes"}}, "add_bos_token"),
        ({"edit": lambda t: t.pop("output_norm.weight")}, "output_norm.weight is missing"),
        ({"edit": lambda t: t["blk.0.ffn_up.weight"].fill(np.inf)}, "not finite"),
    ],
)
def test_an_inconsistent_model_is_refused(lutra, tmp_path, changes, cause):
    file = write_llm(tmp_path / "bad.gguf", **changes)
    lutra.refuses("llm", "run", file, "-p", "a", saying=[file, cause])


def test_a_cut_off_or_foreign_file_is_refused(lutra, model, text, tmp_path):
    file = tmp_path / "cut.gguf"
    for size in (0, 3, 20, 700, 7000, model.stat().st_size // 2, model.stat().st_size - 1):
        file.write_bytes(model.read_bytes()[:size])
        lutra.refuses("llm", "run", file, "-p", "a", saying=[file, "cut off"])
    for other in (text, tmp_path):
        lutra.refuses("llm", "run", other, "-p", "a", saying=[other, "not a GGUF"])
    lutra.refuses("llm", "run", tmp_path / "none", "-p", "a", saying=["none", "cannot open"])


def test_a_job_too_big_for_memory_is_refused(lutra, model):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))

    done = lutra.run("llm", "bench", model, "--batch", 1024, "-n", 1_000_000, preexec_fn=cap)
    assert done.returncode == 2
    assert "too big for memory" in done.stderr
    assert "of 4.29 GB" in done.stderr


def test_benchmarks_run(lutra, model, text):
    result = lutra.json("llm", "bench", model, "--batch", 3, "-p", 16, "-n", 4)
    assert result["prefill_tokens_per_second"] > 0 < result["decode_tokens_per_second"]
    peer = shutil.which("llama-bench")
    rows = lutra.json("bench", "--quick", "--peer", peer, "--types", "q2_k")["rows"]
    beside_peer = [row["case"] for row in rows if row["baseline"].startswith("llama.cpp")]
    assert {"q2_k decode", "q2_k batch 8", "q2_k prefill, lut"} <= set(beside_peer)
    assert all(row["ratio"] > 0 for row in rows)
    lutra.refuses("bench", "--quick", "--peer", text, saying=[text, "cannot run"])
