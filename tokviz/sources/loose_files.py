"""Uploaded or loose files, recognized by their content and given the names that loaders expect."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from tokviz.errors import TokvizError, library_errors
from tokviz.inputs import text_files
from tokviz.sources.checkpoint import parse_config
from tokviz.sources.names import CONFIGS, VOCABULARIES, Files, check_tokenizer_size, tokenizer_files
from tokviz.wording import quote

_JSON = re.compile(r'\s*\{\s*["}]')
_TIKTOKEN_LINE = re.compile(r"[A-Za-z0-9+/]+=* 0\r?\n")
_MERGE_LINES = re.compile(r"#version|(\S+ \S+\r?\n){3}")
_JINJA = re.compile(r"\{%-?\s*(for|if|set|macro)\b")
_MOST_MEMBERS = 10_000
_KINDS = (
    "a tokenizer.json, a SentencePiece .model, vocab.json with merges.txt, vocab.txt, "
    "tekken.json, or a zip of these"
)


def recognize(uploads: Iterable[tuple[str, bytes]]) -> Files:
    files: Files = {}
    for given, data in uploads:
        for name, content in (
            _unzipped(given, data) if data.startswith(b"PK") else [_recognized(given, data)]
        ):
            if name in files:
                raise TokvizError(
                    f"Two of the files are a {name}. Give the files of one tokenizer."
                )
            files[name] = content
            check_tokenizer_size(sum(map(len, files.values())))
    return files


def _unzipped(given: str, data: bytes) -> Iterator[tuple[str, bytes]]:
    """Nothing is unpacked to disk under a name from the zip, so no name can lead anywhere."""
    with library_errors(f"{quote(given)} cannot be unpacked", "Zip the tokenizer's folder again."):
        archive = zipfile.ZipFile(io.BytesIO(data))
        members = {
            PurePosixPath(each.filename.replace("\\", "/")): each
            for each in archive.infolist()[:_MOST_MEMBERS]
        }
        homes = {
            path.parent
            for path in members
            if path.name in VOCABULARIES and "__MACOSX" not in path.parts
        }
        top = [home for home in homes if len(home.parts) == min(len(each.parts) for each in homes)]
        if len(top) != 1:
            fault = "several tokenizers" if top else "no vocabulary file, such as tokenizer.json"
            raise TokvizError(
                f"{quote(given)} holds {fault}. Zip the folder of one saved tokenizer."
            )
        inside = {
            path.relative_to(top[0]).as_posix(): each
            for path, each in members.items()
            if path.is_relative_to(top[0])
        }
        wanted = {name: inside[name] for name in tokenizer_files(list(inside))}
        if any(
            each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            for each in wanted.values()
        ):
            raise TokvizError(f"{quote(given)} has an unusual compression. Make a plain zip.")
        check_tokenizer_size(sum(each.file_size for each in wanted.values()))
        # A size is given to read, because a header may understate what unpacks.
        contents = [
            (name, archive.open(each).read(each.file_size)) for name, each in wanted.items()
        ]
    yield from contents


def _recognized(given: str, data: bytes) -> tuple[str, bytes]:
    name = PurePosixPath(given).name
    if not data.strip():
        raise TokvizError(f"{quote(given)} is empty. Save or download it again.")
    if is_sentencepiece(data):
        return (
            name if name in VOCABULARIES and name.endswith("model") else "tokenizer.model"
        ), data
    unknown = TokvizError(f"{quote(given)} is cut short, or is no tokenizer file. Give {_KINDS}.")
    if b"\0" in data[:4096] and text_files.encoding_of(data) == "utf-8":
        raise unknown
    try:
        text = text_files.decode(data, given).text
    except TokvizError:
        raise unknown from None
    if text.startswith("version https://git-lfs"):
        raise TokvizError(f"{quote(given)} is only a Git LFS pointer. Run git lfs pull.")
    if _JSON.match(text) or name.endswith(".json"):
        found = _json_kind(parse_config(text.encode(), name), name)
    elif name.endswith(".jinja") or _JINJA.search(text, 0, 2000):
        found = "chat_template.jinja"
    elif _TIKTOKEN_LINE.match(text):
        raise TokvizError(
            f"{quote(given)} is a tiktoken file, which holds neither its pattern nor its special "
            "tokens. Give the model's tokenizer.json, or choose an OpenAI preset."
        )
    elif _MERGE_LINES.match(text):
        found, text = "merges.txt", text.replace("\r\n", "\n")
    else:
        found = "vocab.txt" if "[UNK]" in text.splitlines()[:1000] or name == "vocab.txt" else None
    if found is None:
        raise unknown
    return found, text.encode()


def _json_kind(content: dict[str, Any], name: str) -> str | None:
    if isinstance(content.get("model"), dict):
        return "tokenizer.json"
    if isinstance(content.get("config"), dict) and isinstance(content.get("vocab"), list):
        return "tekken.json"
    if content and all(isinstance(value, int) for value in content.values()):
        return (
            "added_tokens.json"
            if min(content.values()) > 0 and name != "vocab.json"
            else "vocab.json"
        )
    if name in CONFIGS:
        return name
    if {"tokenizer_class", "added_tokens_decoder", "model_max_length", "chat_template"} & set(
        content
    ):
        return "tokenizer_config.json"
    if content and all(key.endswith(("_token", "_tokens")) for key in content):
        return "special_tokens_map.json"
    return "config.json" if "model_type" in content else None


def is_sentencepiece(data: bytes) -> bool:
    from google.protobuf.message import DecodeError
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    with suppress(DecodeError):
        return data.startswith(b"\n") and ModelProto.FromString(data).HasField("trainer_spec")
    return False
