"""The tokenizer files of a model on the Hugging Face Hub."""

import re
import tempfile
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import filterfalse
from pathlib import Path
from urllib.parse import unquote, urlsplit

from huggingface_hub import errors

from tokviz.core.tokenizer import Code
from tokviz.errors import TokvizError, library_errors
from tokviz.sources import disk, disk_cache
from tokviz.sources.checkpoint import CONFIG, Checkpoint
from tokviz.sources.gguf.header import first_part, model_files
from tokviz.sources.hub import cached, failures, large_files
from tokviz.sources.hub.repository import DEFAULT_ACCESS, Access, Repository, status_of
from tokviz.sources.kinds.local import File, Folder
from tokviz.sources.names import (
    KNOWN,
    VOCABULARIES,
    check_tokenizer_size,
    tokenizer_files,
    usual_name,
)
from tokviz.sources.presets import nearest
from tokviz.sources.source import SavedSource, Source
from tokviz.sources.stored import Stored
from tokviz.wording import listing, quote

_OTHER_FORMAT = re.compile(r"onnx|openvino|coreml|(^|/)original/|\.(gguf|h5|msgpack|ot|tflite)$")

HOW_TO_NAME = (
    "Write a Hub ID as owner/model, such as openai-community/gpt2, or paste the address of the "
    "model's page."
)

_HOSTS = ("huggingface.co", "www.huggingface.co", "hf.co")
_PART = r"[A-Za-z0-9_]([A-Za-z0-9_.-]{0,94}[A-Za-z0-9_])?"
_REPO_ID = re.compile(rf"(?!.*(--|\.\.))({_PART}/)?{_PART}")
_REVISION = re.compile(r"(?!.*\.\.)\w[\w./+-]{0,200}")
_URL_PATH = re.compile(
    r"/(?P<repo>[^/]+(/(?!(tree|blob|resolve|raw|commit)/)[^/]+)?)"
    r"(/(?P<view>tree|blob|resolve|raw|commit)/(?P<revision>refs/(pr|convert)/[^/]+|[^/]+))?"
    r"(?P<path>/.*)?"
)
_SUBFOLDER = re.compile(r"(?!.*\.\.)\w[\w ./+=@-]{0,200}")


@dataclass
class HubModel(SavedSource):
    name: str
    revision: str | None = None
    subfolder: str | None = None
    access: Access = field(default=DEFAULT_ACCESS, repr=False)
    if_not_found: str = field(default="", repr=False, compare=False)
    """A sentence on where else the name was looked for."""
    is_downloaded = True

    @property
    def repository(self) -> Repository:
        return Repository(self.name, self.revision, self.access)

    def may_be_kept(self) -> bool:
        return not self.access.is_private

    @property
    def _prefix(self) -> str:
        return f"{self.subfolder}/" if self.subfolder else ""

    def read(self) -> Checkpoint:
        """Download what is new. If the Hub is out of reach, use what was downloaded before."""
        try:
            return self._download()
        except failures.FAILURES as error:
            is_refused = status_of(error) in (401, 403, 404)
            if not is_refused and (copy := cached.complete_copy(self.repository, self._prefix)):
                notice = (
                    f"{self.name} could not be fetched from the Hub, so this is the cached copy "
                    "from an earlier download."
                )
                return replace(copy, notices=(notice,))
            message = failures.explain(self.repository, error)
            if _may_not_exist(error):
                message = " ".join(filter(None, [message, self.if_not_found, nearest(self.name)]))
            raise TokvizError(message) from error

    def stored(self, file: str) -> Stored | None:
        path = file if file.endswith(".gguf") else self._prefix + file
        return large_files.stored(self.repository, path, file)

    def whole(self) -> Path:
        gguf, prefix = self.read().gguf, self._prefix
        with library_errors(f"{self.name} could not be downloaded", "Try again."):
            listed = list(self.repository.sizes([]))
            if gguf:
                names = sorted(path for path in listed if first_part(path) == gguf.header.name)
            else:
                inside = (path for path in listed if path.startswith(prefix))
                names = sorted(
                    filterfalse(_OTHER_FORMAT.search, inside), key=lambda path: path.count("/")
                )
            first, *_ = self.repository.download(names, None)
        return first if gguf else first.parent

    def on_this_disk(self) -> Source | None:
        is_gguf = self.subfolder and self.subfolder.endswith(".gguf")
        file = self.subfolder if is_gguf else self._prefix + CONFIG
        if not isinstance(copy := self.repository.downloaded(str(file)), str):
            return None
        return File(copy) if is_gguf else Folder(str(Path(copy).parent))

    def _download(self) -> Checkpoint:
        if self.subfolder and self.subfolder.endswith(".gguf"):
            first = first_part(self.subfolder)
            notices = [] if first == self.subfolder else [f"This is its first part, {first}."]
            return Checkpoint.of_gguf(partial(self.repository.read, first), first, *notices)
        prefix = self._prefix
        listed = self.repository.sizes([prefix + name for name in KNOWN])
        sizes = {
            path.removeprefix(prefix): size
            for path, size in listed.items()
            if path.startswith(prefix)
        }
        names = tokenizer_files(list(sizes))
        models = model_files(prefix + path for path in sizes)
        if models and set(map(usual_name, names)).isdisjoint(VOCABULARIES):
            return Checkpoint.of_first_model(self.repository.read, models)
        self._check_folder(names, list(listed))
        check_tokenizer_size(sum(sizes[name] for name in names))
        with self._cache() as cache:
            paths = self.repository.download([prefix + name for name in names], cache)
            cached.record_absences(prefix, dict(zip(names, paths, strict=True)))
            return Checkpoint.of_folder(dict(zip(names, disk.contents(paths), strict=True)))

    def _cache(self) -> AbstractContextManager[str | Path | None]:
        if self.access.is_private:
            return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        return disk_cache.using(folder) if (folder := self.repository.cache) else nullcontext()

    def _check_folder(self, names: list[str], paths: list[str]) -> None:
        if "tokenizer_config.json" in names or not set(names).isdisjoint(VOCABULARIES):
            return
        parts = (path.rpartition("/") for path in paths)
        if homes := [folder for folder, _, name in parts if name in VOCABULARIES]:
            here = quote(self.subfolder) if self.subfolder else "its top folder"
            others = listing(quote(home) if home else "none" for home in homes)
            raise TokvizError(
                f"{self.name} has no tokenizer in {here}. Choose the subfolder {others}."
            )

    def version(self) -> str:
        """What a visitor's own token loads is served only with the same token."""
        return (self.access.token or "") if self.access.is_private else ""

    def folder_code(self) -> Code:
        return Code(self._arguments())

    def load_code(self) -> Code:
        return self.folder_code()

    def file_code(self, file: str) -> Code:
        imports = "from huggingface_hub import hf_hub_download"
        return Code(f"hf_hub_download({self._arguments(file)})", imports)

    def _arguments(self, *more: str) -> str:
        options = {"revision": self.revision, "subfolder": self.subfolder}
        named = [f"{key}={value!r}" for key, value in options.items() if value]
        return ", ".join([*map(repr, [self.name, *more]), *named])


def _may_not_exist(error: Exception) -> bool:
    """The Hub answers 401 for a model that it lacks, and a mirror may answer 403."""
    exists = errors.GatedRepoError, errors.RevisionNotFoundError, errors.RemoteEntryNotFoundError
    return status_of(error) in (401, 403, 404) and not isinstance(error, exists)


def is_address(name: str) -> bool:
    """`name` has no scheme."""
    return name.partition("/")[0].lower() in _HOSTS


def is_name(name: str) -> bool:
    """Whether it has the form of a Hub ID, of an address on the Hub, or of a GGUF in a model."""
    is_id = _REPO_ID.fullmatch(_without_end_slash(name)) is not None
    return is_address(name) or is_id or _is_gguf_in_a_model(name)


def _is_gguf_in_a_model(name: str) -> bool:
    """As in owner/model/file.gguf."""
    return name.endswith(".gguf") and name.count("/") > 1


def _without_end_slash(name: str) -> str:
    """`owner/model/` is cut from an address, but `checkpoint/` is how a shell writes a folder."""
    return name.rstrip("/") if "/" in name.rstrip("/") else name


def parse(
    name: str,
    revision: str | None = None,
    access: Access = DEFAULT_ACCESS,
    subfolder: str | None = None,
) -> HubModel:
    """The model that an ID or a URL names. A revision or a subfolder outranks one in the URL."""
    repo = name.strip()
    revision = (revision or "").strip() or None
    subfolder = (subfolder or "").strip().strip("/") or None
    address = repo.removeprefix("https://").removeprefix("http://")
    if is_address(address):
        match = _URL_PATH.fullmatch(urlsplit(f"//{address}").path)
        if match and match["repo"].partition("/")[0] not in ("datasets", "spaces"):
            repo = match["repo"]
            revision = revision or unquote(match["revision"] or "") or None
            subfolder = subfolder or _folder_in(match)
    elif _is_gguf_in_a_model(repo):
        owner, model, subfolder = repo.split("/", 2)
        repo = f"{owner}/{model}"
    else:
        repo = _without_end_slash(repo)
    if not _REPO_ID.fullmatch(repo):
        raise TokvizError(f"{quote(repo, 80)} is not a Hub ID. {HOW_TO_NAME}")
    if revision and not _REVISION.fullmatch(revision):
        raise TokvizError(f"{quote(revision)} is not a revision. Give a branch, tag or commit.")
    if subfolder and not _SUBFOLDER.fullmatch(subfolder):
        raise TokvizError(
            f"{quote(subfolder)} is not a subfolder. Give one such as checkpoint-500."
        )
    return HubModel(repo, revision, subfolder, access)


def _folder_in(url: re.Match[str]) -> str | None:
    """The folder that a URL shows, or that holds its file. A GGUF takes a folder's place."""
    path = unquote(url["path"] or "").strip("/")
    if url["view"] == "tree" or path.endswith(".gguf"):
        return path or None
    return (path.rpartition("/")[0] or None) if url["view"] else None
