"""The files of a dataset: by their paths, in a folder, or on the Hub by its ID."""

import io
import json
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from huggingface_hub import constants, errors, hf_api

from tokviz.errors import TokvizError, library_errors
from tokviz.inputs.rows import has_columns
from tokviz.inputs.text_files import open_path
from tokviz.sources.hub import failures
from tokviz.sources.hub.repository import DEFAULT_ACCESS, Repository, status_of
from tokviz.wording import listing, quote

_HUB_ID = re.compile(r"(?:https://huggingface\.co/datasets/)?(\w[\w.-]*/\w[\w.-]*?)/?")
_SHARD = re.compile(r"(?:^|/)(?P<split>\w+)-\d{5}-of-\d{5}")
_SPLIT_WORDS = {
    "train": "train|training",
    "validation": "validation|valid|val|dev",
    "test": "test|testing|eval|evaluation",
}
_WILDCARDS = {r"\*\*/": "(?:.*/)?", r"\*\*": ".*", r"\*": "[^/]*", r"\?": "[^/]"}
_NOT_DATA = re.compile(r"(^|/)(\.|(dataset_infos?|dataset_dict|state)\.json$|cache-)")
_REQUEST_BYTES = 2**22


class File(NamedTuple):
    name: str
    open: Callable[[], BinaryIO]
    encoding: str | None = None


def files_of(
    names: Iterable[str], split: str | None, subset: str | None, notices: list[str]
) -> Iterator[File]:
    for name in names:
        if os.path.isdir(name):  # noqa: PTH112 (Path raises on a long name)
            if subset:
                raise TokvizError(
                    f"{name} is a folder, which has no subsets. Give the one inside it."
                )
            yield from (
                File(each, partial(open_path, each))
                for each in _in_folder(Path(name), split, notices)
            )
        elif (repo := _HUB_ID.fullmatch(name)) and not _is_a_path(name):
            yield from _on_the_hub(repo[1], split, subset, notices)
        elif split or subset:
            raise TokvizError(f"{name} is a file, which has no splits or subsets. Leave those out.")
        else:
            open_path(name).close()  # fail before the work begins
            yield File(name, partial(open_path, name))


def _is_a_path(name: str) -> bool:
    return has_columns(name) or os.path.exists(name.partition("/")[0])  # noqa: PTH110


def _in_folder(folder: Path, split: str | None, notices: list[str]) -> list[str]:
    with library_errors(f"{folder} cannot be read", "Check the folder, or save the dataset again."):
        if (index := folder / "dataset_dict.json").exists():  # as save_to_disk writes it
            splits = {each: [each] for each in json.loads(index.read_bytes())["splits"]}
            folder /= _chosen(splits, split, str(folder), notices)[0]
        elif split and (folder / "state.json").exists():
            raise TokvizError(f"{folder} holds one dataset, with no splits. Leave the split out.")
        if (state := folder / "state.json").exists():
            return [
                str(folder / each["filename"])
                for each in json.loads(state.read_bytes())["_data_files"]
            ]
        names = [
            each.relative_to(folder).as_posix() for each in folder.rglob("*") if each.is_file()
        ]
    return [
        str(folder / each)
        for each in _chosen(_by_name(names, notices), split, str(folder), notices)
    ]


def _data_files(names: Iterable[str]) -> list[str]:
    return sorted(each for each in names if has_columns(each) and not _NOT_DATA.search(each))


def _split_of(name: str) -> str | None:
    if (shard := _SHARD.search(name)) and shard["split"] not in ("data", "part", "shard"):
        return shard["split"]
    found = (
        split
        for split, words in _SPLIT_WORDS.items()
        if re.search(f"(?<![a-z])({words})(?![a-z])", name.lower())
    )
    return next(found, None)


def _by_name(names: Iterable[str], notices: list[str]) -> dict[str, list[str]]:
    """As the datasets library tells splits that no card lists, but no file goes unsaid."""
    splits: dict[str, list[str]] = {}
    for name in _data_files(names):
        splits.setdefault(_split_of(name) or "", []).append(name)
    if (others := splits.pop("", None)) and "train" in splits:
        notices.append(f"Left out, as no split is in the name: {listing(others)}.")
    elif others:
        splits["train"] = others
    return splits


def _matching(pattern: str, files: list[str]) -> list[str]:
    escaped = re.escape(posixpath.normpath(pattern))
    own = re.sub("|".join(map(re.escape, _WILDCARDS)), lambda each: _WILDCARDS[each[0]], escaped)
    return [each for each in files if re.fullmatch(own, each)]


def _chosen(
    splits: dict[str, list[str]], split: str | None, name: str, notices: list[str]
) -> list[str]:
    if not any(splits.values()):
        raise TokvizError(f"{name} has no Parquet, Arrow, JSON or CSV file. Give one that has.")
    chosen = split or ("train" if len(splits) > 1 else next(iter(splits)))
    if chosen not in splits:
        raise TokvizError(
            f"{name} has no split {quote(chosen)}. Choose {listing(map(quote, splits), 12)}."
        )
    if not splits[chosen]:
        raise TokvizError(
            f"No file of {name} is where its card puts {quote(chosen)}. Give the files."
        )
    if split is None and list(splits) != ["train"]:
        notices.append(f"Of the splits of {name} ({listing(splits)}), this is {quote(chosen)}.")
    return splits[chosen]


def _on_the_hub(name: str, split: str | None, subset: str | None, notices: list[str]) -> list[File]:
    try:
        info = hf_api.dataset_info(name, timeout=constants.HF_HUB_ETAG_TIMEOUT, files_metadata=True)
    except failures.FAILURES as error:
        raise _not_fetched(name, error) from error
    sizes = {each.rfilename: each.size or 0 for each in info.siblings or []}
    with library_errors(
        f"The card of {name} cannot be read", "Download its files, and give those."
    ):
        configs = (info.card_data and info.card_data.get("configs")) or []
        splits = _in_the_card(configs, subset, name, _data_files(sizes), notices) or _by_name(
            sizes, notices
        )
    repository = Repository(name, info.sha, DEFAULT_ACCESS, "dataset")
    return [
        File(f"{name}/{path}", partial(_remote_file, repository, path, sizes[path]))
        for path in _chosen(splits, split, name, notices)
    ]


def _in_the_card(
    configs: list[Any], subset: str | None, name: str, files: list[str], notices: list[str]
) -> dict[str, list[str]]:
    named = {each["config_name"]: each for each in configs}
    usual = [
        key
        for key, each in named.items()
        if each.get("default") or key == "default" or len(named) == 1
    ]
    if not named and subset in (None, "default"):
        return {}
    if (chosen := subset or next(iter(usual), None)) not in named:
        raise TokvizError(
            f"Give a subset that {name} has: {listing(map(quote, named), 20) or 'none'}."
        )
    listed = named[chosen].get("data_files") or posixpath.join(
        named[chosen].get("data_dir", ""), "**"
    )
    splits: dict[str, list[str]] = {}
    for each in listed if isinstance(listed, list) else [listed]:
        split, paths = (each["split"], each["path"]) if isinstance(each, dict) else ("train", each)
        patterns = [paths] if isinstance(paths, str) else paths
        found = [file for pattern in patterns for file in _matching(pattern, files)]
        splits.setdefault(split, []).extend(found)
    return splits if "data_files" in named[chosen] else _by_name(splits["train"], notices)


def _not_fetched(name: str, error: Exception) -> TokvizError:
    if isinstance(error, errors.GatedRepoError):
        return TokvizError(f"The dataset {name} is gated. Accept its terms, and set HF_TOKEN.")
    if (status := status_of(error)) in (401, 403, 404):
        return TokvizError(
            f"{name} is no file here, and no dataset on the Hub. Check the spelling. A private "
            "dataset needs HF_TOKEN."
        )
    answer = f"it answered {status}" if status else "it cannot be reached"
    return TokvizError(f"{name} could not be fetched from the Hub ({answer}). Try again.")


def _remote_file(repository: Repository, path: str, size: int) -> BinaryIO:
    # Parquet reads the parts that it needs, and a buffer would fetch the others too.
    return io.BufferedReader(
        _Ranges(repository, path, size), 1 if path.endswith(".parquet") else _REQUEST_BYTES
    )


class _Ranges(io.RawIOBase):
    """A file on the Hub, of which only what is read is fetched."""

    def __init__(self, repository: Repository, path: str, size: int) -> None:
        self._repository, self._path, self._size, self._at = repository, path, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        if (size := min(len(buffer), self._size - self._at)) <= 0:
            return 0
        try:
            data = self._repository.read(self._path, self._at, size)
        except failures.FAILURES as error:
            raise _not_fetched(self._repository.name, error) from error
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)
