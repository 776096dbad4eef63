"""The tokenizer files of a model on the Hugging Face Hub.

huggingface_hub retries a refused connection for 46 s and a rate limit for half an hour. So every
question here is asked once, and downloads are watched from outside.
"""

import re
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import httpx2
import huggingface_hub as hf
from huggingface_hub import errors
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

from tokviz.core.tokenizer import Code
from tokviz.errors import TokvizError
from tokviz.sources import disk
from tokviz.sources.background import in_background
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.names import KNOWN, VOCABULARIES, Files, check_tokenizer_size, tokenizer_files
from tokviz.sources.source import SavedSource
from tokviz.wording import quote

_TIMEOUT_SECONDS = 4
_WATCH_SECONDS = 2
_HOSTS = ("huggingface.co", "www.huggingface.co", "hf.co")
_PART = r"[A-Za-z0-9_]([A-Za-z0-9_.-]{0,94}[A-Za-z0-9_])?"
_REPO_ID = re.compile(rf"(?!.*(--|\.\.))({_PART}/)?{_PART}")
_REVISION = re.compile(r"(?!.*\.\.)\w[\w./+-]{0,200}")
_URL_PATH = re.compile(
    r"/(?P<repo>[^/]+(/(?!(tree|blob|resolve|raw|commit)/)[^/]+)?)"
    r"(/(tree|blob|resolve|raw|commit)/(?P<revision>refs/(pr|convert)/[^/]+|[^/]+))?(/.*)?"
)
_FAILURES = (httpx2.HTTPError, OSError)


class Access(NamedTuple):
    token: str | None = None
    """None leaves it to HF_TOKEN, or to the login on this machine."""
    is_private: bool = False
    """Whether the files stay out of the download cache, from which others could be served."""


DEFAULT_ACCESS = Access()


@dataclass
class HubModel(SavedSource):
    name: str
    revision: str | None = None
    access: Access = field(default=DEFAULT_ACCESS, repr=False)
    is_downloaded = True

    def read(self) -> Checkpoint:
        return Checkpoint(_fetch(self))

    def version(self) -> str:
        """What a visitor's own token loads is served only with the same token."""
        return (self.access.token or "") if self.access.is_private else ""

    def folder_code(self) -> Code:
        return Code(self._arguments())

    def file_code(self, file: str) -> Code:
        imports = "from huggingface_hub import hf_hub_download"
        return Code(f"hf_hub_download({self._arguments(file)})", imports)

    def _arguments(self, *more: str) -> str:
        arguments = list(map(repr, [self.name, *more]))
        if self.revision:
            arguments.append(f"revision={self.revision!r}")
        return ", ".join(arguments)


def parse(name: str, revision: str | None = None, access: Access = DEFAULT_ACCESS) -> HubModel:
    """The model that an ID or a URL names. A revision that is given outranks one in the URL."""
    repo = name.strip()
    revision = (revision or "").strip() or None
    address = repo.removeprefix("https://").removeprefix("http://")
    if address.partition("/")[0].lower() in _HOSTS:
        match = _URL_PATH.fullmatch(urlsplit(f"//{address}").path)
        if match and match["repo"].partition("/")[0] not in ("datasets", "spaces"):
            repo = match["repo"]
            revision = revision or unquote(match["revision"] or "") or None
    if not _REPO_ID.fullmatch(repo):
        raise TokvizError(
            f"{quote(repo, 80)} is not a Hub ID. Write it as owner/model, such as "
            "openai-community/gpt2, or paste the address of the model's page."
        )
    if revision and not _REVISION.fullmatch(revision):
        raise TokvizError(f"{quote(revision)} is not a revision. Give a branch, tag or commit.")
    return HubModel(repo, revision, access)


def _fetch(model: HubModel) -> Files:
    """Download what is new. If the Hub is out of reach, use what was downloaded before."""
    access = model.access
    private = (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        if access.is_private
        else nullcontext()
    )
    try:
        with private as cache:
            names = _list(model, access.token)
            paths = [_download(model, name, access.token, cache) for name in names]
            return dict(zip(names, disk.contents(paths), strict=True))
    except _FAILURES as error:
        if _status(error) not in (401, 403, 404) and (files := _downloaded(model)):
            return files
        raise TokvizError(_explain(model, error)) from error


def _list(model: HubModel, token: str | None) -> list[str]:
    try:
        info = hf.model_info(
            model.name,
            revision=model.revision,
            token=token,
            timeout=_TIMEOUT_SECONDS,
            files_metadata=True,
        )
    except errors.HfHubHTTPError as error:
        if type(error) is not errors.HfHubHTTPError or _status(error) not in (403, 404, 405, 501):
            raise
        if names := _list_by_asking(model, token):  # a mirror may serve files but not the API
            return names
        raise
    except (ValueError, KeyError, TypeError) as error:  # such as a hotel's login page
        raise ConnectionError("the answer was not the Hub's") from error
    sizes = {file.rfilename: file.size or 0 for file in info.siblings or []}
    names = tokenizer_files(list(sizes))
    check_tokenizer_size(sum(sizes[name] for name in names))
    return names


def _list_by_asking(model: HubModel, token: str | None) -> list[str]:
    def exists(name: str) -> bool:
        try:
            _ask_for(model, name, token)
        except errors.HfHubHTTPError as error:
            if isinstance(error, errors.GatedRepoError) or _status(error) not in (403, 404):
                raise
            return False
        return True

    with ThreadPoolExecutor(len(KNOWN)) as pool:
        return [name for name, found in zip(KNOWN, pool.map(exists, KNOWN), strict=True) if found]


def _ask_for(model: HubModel, name: str, token: str | None) -> None:
    """Raise what a download of this file would run into, with no retry."""
    with hf.get_session().stream(
        "GET",
        hf.hf_hub_url(model.name, name, revision=model.revision),
        headers=build_hf_headers(token=token) | {"Range": "bytes=0-0"},
        timeout=_TIMEOUT_SECONDS,
        follow_redirects=True,
    ) as response:
        if response.status_code != 416:  # the file is there, but empty
            hf_raise_for_status(response)


def _download(model: HubModel, name: str, token: str | None, cache: str | None) -> Path:
    download = in_background(
        lambda: hf.hf_hub_download(
            model.name, name, revision=model.revision, token=token, cache_dir=cache
        )
    )
    while not wait([download], _WATCH_SECONDS).done:
        _ask_for(model, name, token)
    return Path(download.result())


def _downloaded(model: HubModel) -> Files | None:
    for name in VOCABULARIES:
        path = hf.try_to_load_from_cache(model.name, name, revision=model.revision)
        if isinstance(path, str):
            return disk.read_folder(Path(path).parent)
    return None


def _status(error: BaseException | None) -> int | None:
    while error is not None and not isinstance(error, errors.HfHubHTTPError):
        error = error.__cause__
    return None if error is None else error.response.status_code


def _explain(model: HubModel, error: Exception) -> str:
    repo, status = model.name, _status(error)
    if isinstance(error, errors.GatedRepoError):
        return (
            f"{repo} is gated. Accept its terms on its Hub page, then set HF_TOKEN to an access "
            "token of that account."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return f"{repo} has no revision {model.revision}. Give a branch, tag or commit that it has."
    if status in (401, 404):
        return (
            f"{repo} was not found on the Hub. Check the spelling. If the model is private, set "
            "HF_TOKEN to an access token that can read it."
        )
    if status == 403:
        return (
            f"The Hub, or its mirror, refused to serve {repo} (403). Check the spelling, and that "
            "HF_TOKEN may read this model."
        )
    if status == 429:
        return (
            f"The Hub's rate limit stopped the download of {repo}. Try again in a few minutes, or "
            "set HF_TOKEN, which has a higher limit."
        )
    if isinstance(error, OSError) and error.filename:
        return (
            f"{repo} could not be saved ({error.strerror}). Free some space, or set HF_HOME to a "
            "folder that can be written."
        )
    offline = isinstance(error, errors.OfflineModeIsEnabled)
    return (
        f"The Hub cannot be reached{f' (it answered {status})' if status else ''}, and {repo} has "
        f"not been downloaded before. {'Unset HF_HUB_OFFLINE' if offline else 'Check the network'}"
        " and try again, or choose demo, which is built in."
    )
