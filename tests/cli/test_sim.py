import csv
import json
import statistics
import tomllib
from itertools import pairwise

import pytest
from networks import ROOT

SMALL = "tinymistral-248m"
LLAMA_CONFIG = {
    "model_type": "llama",
    "hidden_size": 4096,
    "intermediate_size": 11008,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "vocab_size": 32000,
}


def baseline(run, name, basis):
    return next(b for b in run["baselines"] if (b["name"], b["basis"]) == (name, basis))


def findings(lutra, *args):
    return {finding["kind"] for finding in lutra.json("sim", *args)["findings"]}


def test_a_design_point_is_consistent_with_itself(lutra):
    run = lutra.json("sim", "llama2-7b")
    assert (run["batch"], run["cores"], run["context"], run["bits"]) == (1, 16, 512, 4)
    assert (run["group_size"], run["reserved_share"]) == (32, 0.75)
    assert run["reuse_rate"] == pytest.approx(0.17)
    rate = run["tokens_per_second"]
    assert rate * 6.6e9 * 4 / 8 < run["dram_gb_per_second"] * 1e9 < 204.8e9
    assert run["bottleneck"] == "dram"
    assert rate == pytest.approx(3e9 / run["cycles"])
    assert run["tokens_per_dollar"] == pytest.approx(rate * 30 * 86400 / 665.45)
    assert run["joules_per_token"] == pytest.approx(sum(run["joules_by_component"].values()))
    low, high = run["joules_per_token_range"]
    assert low < run["joules_per_token"] < high
    off = baseline(run, "arrays off", "simulated")
    assert run["area_mm2"] - off["area_mm2"] == pytest.approx(32 * 0.828 * 1.035)
    assert baseline(run, "int8 multipliers", "simulated")["area_mm2"] == run["area_mm2"]
    assert run["prefill"]["tokens_per_second"] > rate
    lift = next(lift for lift in run["lifts"] if lift["change"] == "batch = 2")
    doubled = lutra.json("sim", "llama2-7b", "--batch", 2, "--price", 10)
    assert doubled["tokens_per_second"] == pytest.approx(rate * lift["speedup"])
    assert doubled["tokens_per_dollar"] == pytest.approx(rate * lift["speedup"] * 30 * 86400 / 160)


def test_the_fitted_machine_meets_the_papers_other_rows(lutra, shared):
    with open(shared / "papers/sail-7b.csv") as file:
        published = {
            (int(r["bits"]), int(r["threads"])): float(r["sail"]) for r in csv.DictReader(file)
        }
    settings = "--arch sail-paper --context 128 --bits 2:6,8 --cores 1:8:x2"
    errors = [
        abs(row["tokens_per_second"] / published[row["bits"], row["core.count"]] - 1)
        for row in lutra.json("sim", "sweep", "llama2-7b", *settings.split())["rows"]
        if row["core.count"] > 1 or row["bits"] not in (2, 4, 8)
    ]
    assert len(errors) == 21
    assert statistics.median(errors) <= 0.15


def test_only_the_papers_machine_is_fitted_and_in_at_most_three_parameters(lutra):
    def fitted(arch):
        machine = tomllib.loads(lutra.run("sim", "machine", "--arch", arch).stdout)
        sections = [section for section in machine.values() if isinstance(section, dict)]
        return [key for s in sections for key, value in s.items() if "fitted" in value["source"]]

    assert fitted("default") == []
    assert fitted("sail-paper") == ["cycles_per_bit", "group_size"]


def test_a_config_json_is_the_model_that_it_describes(lutra, tmp_path):
    text = json.dumps(LLAMA_CONFIG, indent="\t").replace("\n", "\r\n")
    (tmp_path / "config.json").write_text(text, encoding="utf-8-sig")
    assert lutra.json("sim", tmp_path)["cycles"] == lutra.json("sim", "llama2-7b")["cycles"]
    gpt2 = {"n_embd": 768, "n_layer": 12, "n_head": 12, "n_inner": None, "vocab_size": 50257}
    (tmp_path / "GPT2.JSON").write_text(json.dumps(gpt2 | {"tie_word_embeddings": True}))
    assert lutra.json("sim", tmp_path / "GPT2.JSON")["weights"] == 12 * 12 * 768**2 + 50257 * 768
    for change, cause in [
        ({"hidden_size": -1}, "hidden_size"),
        ({"vocab_size": None}, "no vocab_size"),
        ({"num_key_value_heads": 5}, "5 KV heads"),
        ({"num_local_experts": 8}, "experts"),
        ({"hidden_act": "SILU."}, "hidden_act"),
    ]:
        (tmp_path / "config.json").write_text(json.dumps(LLAMA_CONFIG | change))
        lutra.refuses("sim", tmp_path, saying=["config.json", cause])


@pytest.mark.parametrize(
    ("name", "multiplications"),
    [
        ("deepfm", 390 * 400 + 2 * 400 * 400 + 400),
        ("tcn", 512 * 64 * (9 + 12 * 3 * 64) + 64 * 6),
        ("mobilevit", pytest.approx(2.0e9, rel=0.03)),
    ],
)
def test_onnx_examples(lutra, name, multiplications):
    run = lutra.json("sim", ROOT / f"examples/csram/{name}.onnx.gz", "--batch", 3)
    assert run["multiplications"] / 3 == multiplications
    assert run["prefill"] is None
    assert run["dram_bytes"] > 0


def test_a_plan_gives_each_layer_its_width(lutra, tmp_path):
    plan = tmp_path / "plan.json"
    plan.write_text(json.dumps({"version": 1, "layers": [2, 6] * 6, "output": 4, "embedding": 4}))
    run = lutra.json("sim", SMALL, "--plan", plan)
    assert run["bits"] == 4
    assert {tables[0] for tables in run["tables"]} == {"2", "4", "6"}
    lutra.refuses("sim", "llama2-7b", "--plan", plan, saying=["plan.json", "12 layers"])


def test_diagnosis_names_what_is_wasted(lutra):
    assert findings(lutra, SMALL) == set()
    assert findings(lutra, SMALL, "--reserved-share", 0.05) == {"region"}
    assert findings(lutra, SMALL, "--bits", 2, "--broadcast-bits", 5) == {"broadcast"}
    assert findings(lutra, SMALL, "--batch", 64) == {"tables"}
    assert findings(lutra, SMALL, "--cores", 4) == {"placement"}
    assert "lanes" in findings(lutra, ROOT / "examples/fashion-cnn.onnx", "--context", 1)
    assert "placement" in findings(lutra, ROOT / "examples/csram/deepfm.onnx.gz")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("llama3-1t", "named models"),
        ("llama2-7b --bits 9", "2 to 8"),
        ("llama2-7b --batch 0", "batch"),
        ("llama2-7b --cores 17", "34 slices"),
        ("llama2-7b --arch nope", "sail-paper"),
        ("llama2-7b --set dram.chanels=4", "dram.channels"),
        ("llama2-7b --set dram.channels", "KEY=VALUE"),
        ("llama2-7b --table-weights 6", "the array has 256"),
        ("llama2-7b --reserved-share 0.01", "computing region is too small"),
        ("llama2-7b --batch 60000 --context 1000000", "dram.capacity"),
        ("llama2-7b -p hello", "GGUF"),
        ("--bits 2 compile llama2-7b", "--bits"),
        ("sweep llama2-7b --bits 8:2", "not a range"),
        ("sweep llama2-7b --bits 2:9", "2 to 8"),
        ("sweep llama2-7b --cores 20,30", "no point can run"),
        ("sweep llama2-7b --shard 0/2", "I/N"),
        ("sweep llama2-7b --batch 1:2000 --context 1:2000", "1000000 points"),
    ],
)
def test_bad_input_is_named(lutra, args, cause):
    lutra.refuses("sim", *args.split(), saying=[cause])


def test_a_multiplier_fills_by_value_tables_if_it_fits(lutra, tmp_path):
    for bits in (4, 8):
        lutra.json("mul", "gen", "--bits", bits, "--truncate", 2, "-o", tmp_path / f"{bits}.blif")
    run = lutra.json("sim", SMALL, "--multiplier", tmp_path / "4.blif")
    assert all("G = 1, D = 4" in tables and "approximate" in tables for tables in run["tables"])
    lutra.refuses("sim", SMALL, "--multiplier", tmp_path / "8.blif", saying=["8x8", "has 256"])
    lutra.refuses("sim", SMALL, "--multiplier", tmp_path / "4.blif", "--bits", 5, saying=["narrow"])


def test_the_listing_and_the_trace_show_the_timed_stream(lutra, tmp_path):
    run = lutra.json("sim", SMALL, "--trace", tmp_path / "trace.json")
    compiled = lutra.json("sim", "compile", SMALL)
    assert compiled["cycles"] == run["cycles"]
    assert "split in 4 parts" in compiled["text"]
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = sorted((e["pid"], e["tid"], e["ts"], e["dur"]) for e in events if e["ph"] == "X")
    assert len(spans) == compiled["instructions"]
    assert sum(e.get("cat") == "lutmm_1k" for e in events) == compiled["text"].count(" lutmm_1k ")
    assert max(start + length for *_, start, length in spans) == pytest.approx(
        run["cycles"] / 3e3, abs=0.002
    )
    for first, second in pairwise(spans):
        assert first[:2] != second[:2] or first[2] + first[3] <= second[2] + 1e-6


def test_shards_merge_into_the_whole_sweep(lutra, tmp_path):
    machine = tmp_path / "machine.toml"
    machine.write_text('format = 1\nname = "=<b>, \\"mine\\""\n')
    sweep = [
        "sim",
        "sweep",
        SMALL,
        "--arch",
        machine,
        "--bits",
        "2,8",
        "--cores",
        "4:32:x2",
        "--prefill",
    ]
    whole, page = tmp_path / "whole.csv", tmp_path / "sweep.html"
    assert lutra.json(*sweep, "-o", whole)["failed"] == 2
    shards = [tmp_path / f"{i}.csv" for i in (1, 2, 3)]
    for i, shard in enumerate(shards, 1):
        lutra.json(*sweep, "--shard", f"{i}/3", "-o", shard)
    shards[0].write_bytes(b"\xef\xbb\xbf" + shards[0].read_bytes().replace(b"\n", b"\r\n"))
    lutra.json(*sweep, "--merge", *shards, "-o", tmp_path / "merged.csv", "--html", page)
    assert (tmp_path / "merged.csv").read_text() == whole.read_text()

    rows = list(csv.DictReader(whole.read_text().splitlines()))
    single = lutra.json("sim", SMALL, "--bits", 8, "--cores", 8)
    assert float(rows[5]["tokens_per_second"]) == pytest.approx(
        single["tokens_per_second"], rel=1e-5
    )
    assert rows[5]["machine"] == '\'=<b>, "mine"'
    assert "64 slices" in rows[3]["error"]
    html = page.read_text()
    assert html.count("<svg") == 6
    assert not any(text in html for text in ("<b>", "<script", "src=", "href="))

    lutra.refuses(*sweep, "--merge", *shards[1:], saying=["point 0"])
    whole.write_text(whole.read_text().replace(rows[5]["tokens_per_second"], '"1,5"'))
    lutra.refuses(*sweep, "--merge", whole, saying=["whole.csv", "row 7", "not a number"])
    lutra.refuses(*sweep, "--merge", *shards, shards[1], saying=["2.csv", "twice"])
    lutra.refuses(
        "sim", "sweep", "llama2-7b", *sweep[3:], "--merge", *shards, saying=["another sweep"]
    )
