"""The files of a dataset. For a folder or a Hub ID, the datasets library finds them."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, fields
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from tokviz.errors import TokvizError, library_errors
from tokviz.inputs.rows import has_columns, is_text
from tokviz.inputs.text_files import open_path
from tokviz.wording import listing, quote

_ON_THE_HUB = "hf://datasets/"
_HUB_ID = re.compile(
    r"(?:hf://datasets/|https://(?:huggingface|hf)\.co/datasets/)?"
    r"(?P<name>(?:\w[\w.-]*/)?\w[\w.-]*?)(?:@(?P<revision>[\w.%-]+))?/?"
)
_DESCRIPTIONS = (
    *("README.md", ".huggingface.yaml", "dataset_infos.json"),
    *("dataset_dict.json", "dataset_info.json", "state.json"),
)
_HARMLESS_OPTIONS = ("name", "version", "data_dir", "data_files", "description", "features")


class File(NamedTuple):
    name: str
    open: Callable[[], BinaryIO]
    encoding: str | None = None


class Located(NamedTuple):
    files: list[File]
    others: list[Path]
    """A folder's other files, such as its card and its other splits."""
    stream: Any = None
    """The rows as the datasets library reads them, where our readers would not read the same."""


def locate(name: str, split: str | None, subset: str | None, notices: list[str]) -> Located:
    hub_id = _HUB_ID.fullmatch(name)
    if os.path.isdir(name):  # noqa: PTH112 (Path raises on a long name)
        return _in_folder(Path(name), split, subset, notices)
    if hub_id and not (_is_read_by_us(name) or os.path.exists(name.partition("/")[0])):  # noqa: PTH110
        with _datasets(name) as datasets:
            path = _with_its_owner(hub_id["name"], notices)
            if Path(path).exists():  # only then, as older versions of datasets know no prefix
                path = _ON_THE_HUB + path
            builder = datasets.load_dataset_builder(path, subset, revision=hub_id["revision"])
            return _split_of(builder, name, split, notices)
    if split or subset:
        raise TokvizError(f"{name} is a file, which has no splits or subsets. Leave those out.")
    if name.startswith("hf://"):
        with _datasets(name) as datasets:
            urls = datasets.data_files.DataFilesList.from_patterns([name])
        return Located(list(map(_file, urls)), [])
    open_path(name).close()  # fail before the work begins
    return Located([_file(name)], [])


def _with_its_owner(name: str, notices: list[str]) -> str:
    """The Hub leads from an old name such as imdb to today's, but datasets does not follow."""
    from huggingface_hub import dataset_info

    if "/" in name:
        return name
    whole = dataset_info(name).id
    notices.append(f"On the Hub, {name} is {whole}.")
    return whole


def _is_read_by_us(name: str) -> bool:
    return has_columns(name) or is_text(name)


@contextmanager
def _datasets(name: str) -> Iterator[Any]:
    import datasets
    from huggingface_hub.errors import RepositoryNotFoundError

    with library_errors(f"{name} cannot be loaded as a dataset", "Give its files, or a subset."):
        try:
            yield datasets
        except (datasets.exceptions.DatasetNotFoundError, RepositoryNotFoundError) as error:
            if "is a gated" in str(error):
                problem = f"The dataset {name} is gated. Accept its terms, and set HF_TOKEN."
            else:
                problem = (
                    f"{name} is no file here, and no dataset on the Hub. Check the spelling. A "
                    "private dataset needs HF_TOKEN."
                )
            raise TokvizError(problem) from error


def _in_folder(folder: Path, split: str | None, subset: str | None, notices: list[str]) -> Located:
    others = [file for name in _DESCRIPTIONS for file in folder.glob(f"**/{name}")]
    with _datasets(str(folder)) as datasets:
        if any((folder / name).exists() for name in ("dataset_dict.json", "state.json")):
            if subset:
                raise TokvizError(f"{folder} is a saved dataset, with no subsets. Leave that out.")
            saved = datasets.load_from_disk(str(folder), keep_in_memory=False)
            splits = saved if isinstance(saved, Mapping) else {"train": saved}
            cached = splits[_chosen(splits, split, str(folder), notices)].cache_files
            files = [_file(_inside(folder, file["filename"])) for file in cached]
            return Located(files, others)
        if not any(
            file.is_file() and file.suffix for file in folder.glob("**/[!.]*") if file not in others
        ):
            raise TokvizError(f"{folder} holds no data file. Give a folder that has some.")
        builder = datasets.load_dataset_builder(str(folder.resolve()), subset)
        found = _split_of(builder, str(folder), split, notices)
    used = {Path(file) for files in builder.config.data_files.values() for file in files}
    left_out = [
        _inside(folder, str(file))
        for file in sorted(folder.resolve().glob("**/[!.]*"))
        if has_columns(file.name) and file not in used and file.name not in _DESCRIPTIONS
    ]
    if left_out and not builder.builder_configs.keys() - {"default", builder.config.name}:
        notices.append(f"Left out, as by the datasets library: {listing(left_out)}.")
    files = [_file(_inside(folder, file.name)) for file in found.files]
    return Located(files, [*others, *used], found.stream)


def _inside(folder: Path, path: str) -> str:
    """The path, with the folder written as the user wrote it."""
    whole = folder.resolve()
    return str(folder / Path(path).relative_to(whole)) if Path(path).is_relative_to(whole) else path


def _split_of(builder: Any, name: str, split: str | None, notices: list[str]) -> Located:
    config = builder.config
    if builder.builder_configs.keys() - {config.name, "default"}:
        notices.append(f"Of the subsets of {name}, this is {quote(config.name)}.")
    chosen = _chosen(config.data_files, split, name, notices)
    urls = config.data_files[chosen]
    is_tsv = all(".tsv" in url for url in urls)
    has_options = any(
        getattr(config, option.name)
        != ("\t" if (option.name, is_tsv) == ("sep", True) else option.default)
        for option in fields(config)
        if option.name not in _HARMLESS_OPTIONS and option.default is not MISSING
    )
    are_ours = all(_is_read_by_us(url) and url.partition("://")[0] in ("hf", url) for url in urls)
    stream = builder.as_streaming_dataset(chosen) if has_options or not are_ours else None
    return Located(list(map(_file, urls)), [], stream)


def _chosen(splits: Mapping[str, Any], split: str | None, name: str, notices: list[str]) -> str:
    names = list(map(str, splits))
    chosen = split or ("train" if names[1:] else names[0])
    if chosen not in names:
        raise TokvizError(
            f"{name} has no split {quote(chosen)}. Choose {listing(map(quote, names), 12)}."
        )
    if split is None and names != ["train"]:
        notices.append(f"Of the splits of {name} ({listing(names)}), this is {quote(chosen)}.")
    return chosen


def _file(path: str) -> File:
    if not path.startswith("hf://"):
        return File(path, partial(open_path, path))
    name = re.sub("@[0-9a-f]{40}", "", path.removeprefix(_ON_THE_HUB))
    return File(name, partial(_open_on_the_hub, path))


def _open_on_the_hub(url: str) -> BinaryIO:
    from huggingface_hub import HfFileSystem

    # Parquet reads the parts that it needs, and reading ahead would fetch the others too.
    cache = "none" if url.endswith(".parquet") else "readahead"
    with library_errors(f"{url} could not be fetched", "Try again."):
        file: Any = HfFileSystem().open(url, "rb", block_size=2**22, cache_type=cache)
        return file  # type: ignore[no-any-return]
