"""A source with edits made to it, in memory."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from tokviz.core.tokenizer import Tokenizer
from tokviz.findings.edits import Edit
from tokviz.sources.checkpoint import Checkpoint, parse_config
from tokviz.sources.gguf.vocabulary import PREFIX, TokenType, Vocabulary
from tokviz.sources.source import Source
from tokviz.sources.stored import Stored

_INDENT = re.compile(r"\{\r?\n([ \t]+)")
_UNUSED = 5  # a token type


class Edited(Source):
    is_edited = True

    def __init__(self, source: Source, checkpoint: Checkpoint, edits: Sequence[Edit]) -> None:
        """`checkpoint` is what was read from `source`."""
        self._source = source
        self.name, self.is_trusted, self.is_whole = source.name, source.is_trusted, source.is_whole
        for edit in edits:
            checkpoint = _applied(checkpoint, edit)
        self._checkpoint = checkpoint

    def read(self) -> Checkpoint:
        return self._checkpoint

    def build(self, checkpoint: Checkpoint, engine: str | None = None) -> Tokenizer:
        return self._source.build(checkpoint, engine)

    def stored(self, file: str) -> Stored | None:
        return self._source.stored(file)

    def has_shards(self) -> bool:
        return self._source.has_shards()


def _applied(checkpoint: Checkpoint, edit: Edit) -> Checkpoint:
    if gguf := checkpoint.gguf:
        metadata = _in_metadata(gguf, edit)
        return replace(checkpoint, gguf=Vocabulary(gguf.header._replace(metadata=metadata)))
    old = checkpoint.files[edit.file]
    new = _changed(old.decode(), edit).encode() if edit.key is None else _in_json(old, edit)
    return replace(checkpoint, files=checkpoint.files | {edit.file: new})


def _changed(old: Any, edit: Edit) -> Any:
    if edit.action == "append":  # Jinja drops a last newline, which must not come alive
        return old.removesuffix("\n") + edit.value
    return edit.value + old if edit.action == "prepend" else edit.value


def _in_json(data: bytes, edit: Edit) -> bytes:
    """In the file's own style, so that only the edited lines differ."""
    text, config = data.decode(), parse_config(data, edit.file)
    *sections, key = (edit.key or "").split(".")
    inner = reduce(getitem, sections, config)
    if edit.action == "remove":
        del inner[key]
    else:
        inner[key] = _changed(inner.get(key), edit)
    indent = _INDENT.search(text, 0, 100)
    new = json.dumps(config, indent=indent[1] if indent else None, ensure_ascii=text.isascii())
    new = new.replace("\n", "\r\n") if "\r\n" in text else new
    return (new + text[len(text.rstrip()) :]).encode()


def _in_metadata(gguf: Vocabulary, edit: Edit) -> dict[str, Any]:
    metadata, key = dict(gguf.header.metadata), edit.key or ""
    if edit.action == "mark":
        types = np.array(gguf.column("token_type", TokenType.NORMAL), np.int32)
        types[list(edit.value)] = list(edit.value.values())
        metadata[key] = types
    elif edit.action == "resize":
        new = range(len(gguf.tokens), edit.value)
        metadata[key] = [*metadata[key][: edit.value], *(f"[PAD{at}]" for at in new)]
        for name, filler in ((f"{PREFIX}token_type", _UNUSED), (f"{PREFIX}scores", -1000)):
            if name in metadata:
                kept = metadata[name][: min(len(gguf.tokens), edit.value)]
                metadata[name] = np.pad(kept, (0, len(new)), constant_values=filler)
        if (size := f"{metadata.get('general.architecture')}.vocab_size") in metadata:
            metadata[size] = edit.value
    else:
        metadata[key] = _changed(metadata.get(key), edit)
    return metadata
