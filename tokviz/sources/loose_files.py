"""Uploaded or loose files, under the names that loaders expect."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from tokviz.errors import TokvizError
from tokviz.inputs import text_files
from tokviz.sources import zips
from tokviz.sources.checkpoint import Checkpoint, parse_config
from tokviz.sources.names import KNOWN, VOCABULARIES, Files, check_tokenizer_size
from tokviz.wording import listing, quote

_JSON = re.compile(r'\s*\{\s*["}]')
_TIKTOKEN_LINE = re.compile(r"[A-Za-z0-9+/]+=* 0\r?\n")
_MERGE_LINES = re.compile(r"#version|(\S+ \S+\r?\n){3}")
_JINJA = re.compile(r"\{%-?\s*(for|if|set|macro)\b")
_MODELFILE = re.compile(r"(\s*+#.*+)*+\s*+FROM ")
_MODELFILE_LINE = re.compile(r"^(FROM|TEMPLATE) ", re.IGNORECASE | re.MULTILINE)
_COPY_NUMBER = re.compile(r" ?\(\d+\)(?=\.json$)")
_NEVER_TOKENIZER_FILES = (".md", ".py", ".onnx", ".h5", ".msgpack")
_LEAST_SHARED = 0.9
_KINDS = (
    "a tokenizer.json, a SentencePiece .model, vocab.json with merges.txt, vocab.txt, "
    "tekken.json, or a zip of these"
)


def recognize(uploads: Iterable[tuple[str, bytes]]) -> Checkpoint:
    """A usual name is trusted. Other files are told by their content, or skipped."""
    listed = [(PurePosixPath(given).name, data) for given, data in uploads]
    fixes = [(name, data) for name, data in listed if _holds_fixes(name, data)]
    if len(fixes) == len(listed) > 0:
        raise TokvizError(
            f"{quote(fixes[0][0], 80)} holds no vocabulary file, "
            "or only the files that were fixed.",
            "Upload it together with the model's own files.",
        )
    checkpoint = _recognized([upload for upload in listed if upload not in fixes])
    for name, data in fixes:
        fixed = zips.Zip(name, partial(io.BytesIO, data)).tokenizer_files()
        notice = f"{quote(name, 80)} was unpacked over the other files: {listing(fixed, 6)}."
        checkpoint = Checkpoint(checkpoint.files | fixed, (*checkpoint.notices, notice))
    return checkpoint


def _holds_fixes(name: str, data: bytes) -> bool:
    with suppress(TokvizError):  # reading it will say why
        return data.startswith(zips.MAGIC) and zips.Zip(name, partial(io.BytesIO, data)).holds_fixes
    return False


def _recognized(listed: list[tuple[str, bytes]]) -> Checkpoint:
    files: Files = {}
    for name, data in listed:
        if name in KNOWN:
            _add(files, name, _as_saved(name, data))
    trusted, notices, unused = set(files), [], dict[str, TokvizError | None]()
    for given, data in listed:
        if given in KNOWN:
            continue
        try:
            if is_zip := data.startswith(zips.MAGIC):
                found = zips.Zip(given, partial(io.BytesIO, data)).tokenizer_files()
            else:
                found = dict([_by_content(given, data)])
        except TokvizError as error:
            unused[given] = error
            continue
        if all(name in trusted and files[name] == found[name] for name in found):
            unused[given] = None
            continue
        for name, content in found.items():
            if name not in trusted:
                _add(files, name, content)
                notices += [] if is_zip else [f"{quote(given, 80)} was read as {name}."]
            elif content != files[name]:
                notices.append(_outranked(name, given, is_zip=is_zip))
    if files.keys().isdisjoint(VOCABULARIES) and any(unused.values()):
        raise next(filter(None, unused.values()))
    if files.keys() & set(VOCABULARIES) == {"tokenizer.model"}:
        refuse_tiktoken_file("tokenizer.model", files["tokenizer.model"])
    if unused:
        notices.append(f"Skipped, as no part of the tokenizer: {listing(map(quote, unused))}.")
    return Checkpoint(files, (*notices, *_other_vocabularies(files)))


def unzipped(archive: zips.Zip) -> Checkpoint:
    files = archive.tokenizer_files()
    return Checkpoint(files, tuple(_other_vocabularies(files)))


def _outranked(name: str, given: str, *, is_zip: bool) -> str:
    """A loose file may be the fixed copy of a zip's, but not the vocabulary of a zip's configs."""
    if is_zip and name in VOCABULARIES:
        raise TokvizError(
            f"{quote(given, 80)} holds another {name} than the one beside it. Give the files of "
            "one tokenizer."
        )
    second = f"The {name} in {quote(given, 80)}" if is_zip else quote(given, 80)
    return (
        f"{second} was skipped, because it differs from the file named {name}, which is used. "
        f"To use it, remove that {name}."
    )


def _other_vocabularies(files: Files) -> Iterator[str]:
    """A tokenizer is often saved in several formats, which share nearly all their tokens."""
    names = [name for name in VOCABULARIES if name in files]
    if not names[1:]:
        return
    first = _tokens(names[0], files[names[0]])
    for name in names[1:] if first else []:
        other = _tokens(name, files[name])
        if other and len(first & other) < _LEAST_SHARED * max(len(first), len(other)):
            yield (
                f"{names[0]} and {name} share only {len(first & other):,} of their "
                f"{len(first):,} and {len(other):,} tokens, so they seem to be two tokenizers. "
                "Only one is read: remove the other."
            )


def _tokens(name: str, data: bytes) -> set[str]:
    """Empty for a format that is not read here. A damaged file is reported when it is loaded."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    if is_sentencepiece(data):
        return {entry.piece for entry in ModelProto.FromString(data).pieces}
    with suppress(TokvizError, LookupError, TypeError):
        if name == "tokenizer.json":
            vocabulary = parse_config(data, name)["model"]["vocab"]
            return {entry[0] if isinstance(entry, list) else entry for entry in vocabulary}
        if name == "vocab.json":
            return set(parse_config(data, name))
    return set(data.decode(errors="replace").splitlines()) if name == "vocab.txt" else set()


def _add(files: Files, name: str, content: bytes) -> None:
    if name in files:
        raise TokvizError(f"Two of the files are a {name}. Give the files of one tokenizer.")
    files[name] = content
    check_tokenizer_size(sum(map(len, files.values())))


def _no_tokenizer_file(name: str) -> TokvizError:
    return TokvizError(f"{quote(name)} is cut short, or is no tokenizer file. Give {_KINDS}.")


def weights_alone(name: str) -> TokvizError:
    return TokvizError(
        f"{quote(name, 80)} holds weights, and no tokenizer. Give the model's folder, or upload "
        "its tokenizer and its configs too."
    )


def _text(name: str, data: bytes) -> str:
    """As an editor may have saved it."""
    if not data.strip():
        raise TokvizError(f"{quote(name)} is empty. Save or download it again.")
    text_files.refuse_lfs_pointer(data, quote(name))
    try:
        return text_files.decode(data, name).text
    except TokvizError:
        raise _no_tokenizer_file(name) from None


def _as_saved(name: str, data: bytes) -> bytes:
    if name.endswith((".model", ".spm")):
        if is_sentencepiece(data):
            return data
        # Llama 3 has a tiktoken file of this name beside its tokenizer.json.
        if not _TIKTOKEN_LINE.match(_text(name, data)):
            raise _no_tokenizer_file(name)
    text = _text(name, data)
    return (text.replace("\r\n", "\n") if name == "merges.txt" else text).encode()


def _by_content(given: str, data: bytes) -> tuple[str, bytes]:
    if is_sentencepiece(data):
        return "tokenizer.model", data
    if given.endswith(".safetensors"):
        raise weights_alone(given)
    if given.endswith(_NEVER_TOKENIZER_FILES):
        raise _no_tokenizer_file(given)
    text = _text(given, data)
    refuse_tiktoken_file(given, data)
    _refuse_modelfile(given, text)
    if _JSON.match(text) or given.endswith(".json"):
        found = _json_kind(parse_config(text.encode(), given), given)
    elif given.endswith(".jinja") or _JINJA.search(text, 0, 2000):
        found = "chat_template.jinja"
    elif _MERGE_LINES.match(text):
        found = "merges.txt"
    else:
        found = "vocab.txt" if "[UNK]" in text.splitlines()[:1000] else None
    if found is None:
        raise _no_tokenizer_file(given)
    return found, _as_saved(found, data)


def refuse_tiktoken_file(name: str, data: bytes) -> None:
    if _TIKTOKEN_LINE.match(data[:200].decode(errors="replace")):
        raise TokvizError(
            f"{quote(name)} is a tiktoken file, which holds neither its pattern nor its special "
            "tokens. Give the model's tokenizer.json, or choose an OpenAI preset."
        )


def _refuse_modelfile(name: str, text: str) -> None:
    commands = {keyword.upper() for keyword in _MODELFILE_LINE.findall(text, 0, 100_000)}
    if "FROM" in commands and ("modelfile" in name.lower() or _MODELFILE.match(text, 0, 10_000)):
        bare = "" if "TEMPLATE" in commands else " It has no TEMPLATE, so Ollama guesses one."
        raise TokvizError(
            f"{quote(name, 80)} is an Ollama Modelfile, and only Ollama knows what it makes of "
            f"it.{bare} Run “ollama create NAME -f Modelfile”, and then “tokviz check "
            "http://127.0.0.1:11434 --model NAME --base CHECKPOINT”."
        )


def _json_kind(content: dict[str, Any], name: str) -> str | None:
    # A browser saves a second download as "config (1).json".
    if (usual := _COPY_NUMBER.sub("", name)) in KNOWN:
        return usual
    if isinstance(content.get("model"), dict) and "vocab" in content["model"]:
        return "tokenizer.json"
    if isinstance(content.get("config"), dict) and isinstance(content.get("vocab"), list):
        return "tekken.json"
    if {"tokenizer_class", "added_tokens_decoder", "model_max_length"} & set(content):
        return "tokenizer_config.json"
    if set(map(type, content.values())) == {int} and len(set(content.values())) == len(content):
        if "added" in name:
            return "added_tokens.json"
        return "vocab.json" if 0 in content.values() else None
    if content and all(key.endswith(("_token", "_tokens")) for key in content):
        return "special_tokens_map.json"
    return "config.json" if "model_type" in content else None


def is_sentencepiece(data: bytes) -> bool:
    from google.protobuf.message import DecodeError
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    with suppress(DecodeError):
        return data.startswith(b"\n") and ModelProto.FromString(data).HasField("trainer_spec")
    return False
