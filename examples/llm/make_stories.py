"""Writes stories.txt from a seeded grammar, and trains stories.gguf on other stories from it."""

import random
import re
from pathlib import Path

import gguf
import numpy as np
import torch
from transformers import LlamaConfig, LlamaForCausalLM

WIDTH, FEED_FORWARD, LAYERS, HEADS, CONTEXT = 64, 192, 3, 4, 128
STEPS, BATCH = 2000, 8

HOMES = {"fox": "den", "owl": "tree", "frog": "pond", "bee": "hive", "crab": "reef", "cow": "barn"}
NAMES = ["Ada", "Bo", "Cy", "Dot", "Eli", "Fay", "Gus", "Ivy"]
COLOURS = ["red", "blue", "green", "gold", "grey"]
USES = {"kite": "flew", "drum": "beat", "book": "read", "boat": "sailed", "bell": "rang"}
PLACES = ["hill", "bridge", "mill", "gate", "well", "shore"]
TROUBLES = ["the wind took", "the rain hid", "a crow stole"]


def story(rng: random.Random) -> str:
    """Later sentences repeat what earlier ones chose, so a good score takes attention."""
    hero, friend = rng.sample(NAMES, 2)
    kind, other = rng.sample(list(HOMES), 2)
    colour, toy = rng.choice(COLOURS), rng.choice(list(USES))
    place = rng.choice(PLACES)
    return (
        f"Once upon a time, a {kind} named {hero} lived in a {HOMES[kind]}. "
        f"{hero} had a {colour} {toy}, and {USES[toy]} it every day. "
        f"One day, {rng.choice(TROUBLES)} the {toy}. "
        f"A {other} named {friend} came out of a {HOMES[other]} to help. "
        + rng.choice(
            [
                f"{friend} led {hero} to the {place}, and there was the {colour} {toy}. ",
                f"They looked all day, and found the {colour} {toy} by the {place}. ",
            ]
        )
        + f"The {kind} and the {other} {USES[toy]} it at the {place} until dark."
    )


def words_of(text: str) -> list[str]:
    return re.findall(r"▁\w+|[,.]", "▁" + text.replace(" ", "▁"))


def train(tokens: torch.Tensor, vocabulary_size: int) -> dict[str, torch.Tensor]:
    torch.manual_seed(0)
    model = LlamaForCausalLM(
        LlamaConfig(
            vocab_size=vocabulary_size,
            hidden_size=WIDTH,
            intermediate_size=FEED_FORWARD,
            num_hidden_layers=LAYERS,
            num_attention_heads=HEADS,
            tie_word_embeddings=True,
            initializer_range=0.08,
        )
    )
    optimiser = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=STEPS)
    windows = tokens.unfold(0, CONTEXT, 1)
    for step in range(STEPS):
        batch = windows[torch.randint(len(windows), (BATCH,))]
        batch[:, 0] = 1  # The start token.
        loss = model(batch, labels=batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        if step % 200 == 199:
            print(f"step {step + 1}: loss {loss.item():.3f}")
    return {name: tensor.detach() for name, tensor in model.named_parameters()}


def write_gguf(file: Path, pieces: list[str], tensors: dict[str, torch.Tensor]) -> None:
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_block_count(LAYERS)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(FEED_FORWARD)
    writer.add_context_length(CONTEXT)
    writer.add_head_count(HEADS)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(pieces)
    writer.add_token_scores([0.0] * len(pieces))
    writer.add_token_types([2, 3, 3] + [6] * 256 + [1] * (len(pieces) - 259))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, LAYERS)
    for name, tensor in tensors.items():
        values = tensor.numpy()
        if "q_proj" in name or "k_proj" in name:
            # GGUF rotates neighbouring rows together, and Hugging Face a head's two halves.
            values = values.reshape(HEADS, 2, -1, WIDTH).swapaxes(1, 2).reshape(WIDTH, WIDTH)
        stored = f"{names.get_name(name.removesuffix('.weight'))}.weight"
        writer.add_tensor(stored, values.astype(np.float16) if values.ndim == 2 else values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    folder = Path(__file__).parent
    rng = random.Random(0)
    (folder / "stories.txt").write_text(" ".join(story(rng) for _ in range(120)) + "\n")
    words = words_of(" ".join(story(rng) for _ in range(8000)))
    # The tokenizer builds a word a letter at a time, so each of its beginnings is a token.
    beginnings = {word[:end] for word in set(words) for end in range(1, len(word) + 1)}
    pieces = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    pieces += sorted(beginnings)
    ids = {piece: index for index, piece in enumerate(pieces)}
    tokens = torch.tensor([ids[word] for word in words])
    write_gguf(folder / "stories.gguf", pieces, train(tokens, len(pieces)))


if __name__ == "__main__":
    main()
