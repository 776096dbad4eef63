"""GGUF files for tests, written by the gguf package."""

import json
from itertools import pairwise

import gguf
from gguf import GGMLQuantizationType as TYPES

from tests.mock_hub import DEMO_FILES
from tests.models.checkpoints import demo_id, trained_rows
from tests.support import SMOL, hub_file
from tokviz.core.pieces import BYTE_OF_LETTER


def write_gguf(
    path,
    tokens,
    merges=(),
    *,
    model="gpt2",
    types=None,
    rows=None,
    template=None,
    kind="F32",
    more=None,
    **settings,
):
    """`settings` are keys under tokenizer.ggml. `rows` are the embeddings, or their number.

    `more` is called with the writer.
    """
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model(model)
    writer.add_token_list(tokens)
    writer.add_token_merges(list(merges))
    writer.add_token_types(types or [1] * len(tokens))
    if template:
        writer.add_chat_template(template)
    adders = {bool: writer.add_bool, int: writer.add_uint32, str: writer.add_string}
    for key, value in settings.items():
        if value is not None:
            adders[type(value)](f"tokenizer.ggml.{key}", value)
    if more:
        more(writer)
    if rows is not None:
        table, stored = trained_rows(rows, 32) if isinstance(rows, int) else rows, TYPES[kind]
        writer.add_tensor("token_embd.weight", gguf.quantize(table, stored), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def converted(path, name=SMOL, *, normal=(), **changes):
    """As llama.cpp's converter makes it of a tokenizer.json. `normal` tokens lose their type."""
    pipeline = json.loads(hub_file(name, "tokenizer.json"))
    vocabulary, added = (
        pipeline["model"]["vocab"],
        {each["content"] for each in pipeline["added_tokens"]},
    )
    tokens = sorted(vocabulary, key=vocabulary.get)
    settings = {
        "pre": "smollm",
        "bos_token_id": 1,
        "eos_token_id": 2,
        "add_bos_token": False,
        "types": [3 if token in added and token not in normal else 1 for token in tokens],
        "template": json.loads(hub_file(name, "tokenizer_config.json")).get("chat_template"),
    }
    return write_gguf(path, tokens, pipeline["model"]["merges"], **settings | changes)


def of_demo(path, rows, kind="F32", added=(), padded=True, **changes):
    """The converter pads the vocabulary to the number of rows."""
    pipeline = json.loads(DEMO_FILES["tokenizer.json"])
    added = {token: len(pipeline["model"]["vocab"]) + at for at, token in enumerate(added)}
    added |= {each["content"]: each["id"] for each in pipeline["added_tokens"]}
    vocabulary = pipeline["model"]["vocab"] | added
    tokens = sorted(vocabulary, key=vocabulary.get)
    padding = [f"[PAD{at}]" for at in range(len(tokens), len(rows)) if padded]
    settings = {
        "pre": "gpt-2",
        "eos_token_id": demo_id("<|im_end|>"),
        "add_bos_token": False,
        "types": [3 if token in added else 1 for token in tokens] + [5] * len(padding),
        "template": DEMO_FILES["chat_template.jinja"].decode(),
    }
    merges = map(" ".join, pipeline["model"]["merges"])
    return write_gguf(path, tokens + padding, merges, rows=rows, kind=kind, **settings | changes)


def every_pair_merges(path, text, pre):
    """Any two bytes that meet in `text` make a token, so the IDs show where it was split."""
    letter = {byte: each for each, byte in BYTE_OF_LETTER.items()}
    pairs = sorted((letter[a], letter[b]) for a, b in set(pairwise(text.encode())))
    tokens = [*BYTE_OF_LETTER, *map("".join, pairs)]
    return write_gguf(path, tokens, map(" ".join, pairs), pre=pre)
