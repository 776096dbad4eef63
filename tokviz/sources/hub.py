"""The tokenizer files of a model on the Hugging Face Hub.

huggingface_hub retries a refused connection for 46 s and a rate limit for half an hour. So every
question here is asked once, and downloads are watched from outside.
"""

import re
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import httpx2
import huggingface_hub as hf
from huggingface_hub import errors
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

from tokviz.core.tokenizer import Origin
from tokviz.errors import TokvizError
from tokviz.sources import folder
from tokviz.sources.background import in_background
from tokviz.sources.names import KNOWN, VOCABULARIES, Files, tokenizer_files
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


def parse(name: str, revision: str | None = None) -> Origin:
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
    return Origin(repo, revision)


class Access(NamedTuple):
    token: str | None = None
    """None leaves it to HF_TOKEN, or to the login on this machine."""
    is_private: bool = False
    """Whether the files stay out of the download cache, from which others could be served."""


DEFAULT_ACCESS = Access()


def fetch(origin: Origin, access: Access = DEFAULT_ACCESS) -> Files:
    """Download what is new. If the Hub is out of reach, use what was downloaded before."""
    private = (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        if access.is_private
        else nullcontext()
    )
    try:
        with private as cache:
            names = _list(origin, access.token)
            paths = [_download(origin, name, access.token, cache) for name in names]
            return dict(zip(names, folder.contents(paths), strict=True))
    except _FAILURES as error:
        if _status(error) not in (401, 403, 404) and (files := _downloaded(origin)):
            return files
        raise TokvizError(_explain(origin, error)) from error


def _list(origin: Origin, token: str | None) -> list[str]:
    try:
        info = hf.model_info(
            origin.source,
            revision=origin.revision,
            token=token,
            timeout=_TIMEOUT_SECONDS,
            files_metadata=True,
        )
    except errors.HfHubHTTPError as error:
        if type(error) is not errors.HfHubHTTPError or _status(error) not in (403, 404, 405, 501):
            raise
        if names := _list_by_asking(origin, token):  # a mirror may serve files but not the API
            return names
        raise
    except (ValueError, KeyError, TypeError) as error:  # such as a hotel's login page
        raise ConnectionError("the answer was not the Hub's") from error
    sizes = {file.rfilename: file.size or 0 for file in info.siblings or []}
    names = tokenizer_files(list(sizes))
    folder.check_size(sum(sizes[name] for name in names))
    return names


def _list_by_asking(origin: Origin, token: str | None) -> list[str]:
    def exists(name: str) -> bool:
        try:
            _ask_for(origin, name, token)
        except errors.HfHubHTTPError as error:
            if isinstance(error, errors.GatedRepoError) or _status(error) not in (403, 404):
                raise
            return False
        return True

    with ThreadPoolExecutor(len(KNOWN)) as pool:
        return [name for name, found in zip(KNOWN, pool.map(exists, KNOWN), strict=True) if found]


def _ask_for(origin: Origin, name: str, token: str | None) -> None:
    """Raise what a download of this file would run into, with no retry."""
    with hf.get_session().stream(
        "GET",
        hf.hf_hub_url(origin.source, name, revision=origin.revision),
        headers=build_hf_headers(token=token) | {"Range": "bytes=0-0"},
        timeout=_TIMEOUT_SECONDS,
        follow_redirects=True,
    ) as response:
        if response.status_code != 416:  # the file is there, but empty
            hf_raise_for_status(response)


def _download(origin: Origin, name: str, token: str | None, cache: str | None) -> Path:
    download = in_background(
        lambda: hf.hf_hub_download(
            origin.source, name, revision=origin.revision, token=token, cache_dir=cache
        )
    )
    while not wait([download], _WATCH_SECONDS).done:
        _ask_for(origin, name, token)
    return Path(download.result())


def _downloaded(origin: Origin) -> Files | None:
    for name in VOCABULARIES:
        path = hf.try_to_load_from_cache(origin.source, name, revision=origin.revision)
        if isinstance(path, str):
            return folder.read(Path(path).parent)
    return None


def _status(error: BaseException | None) -> int | None:
    while error is not None and not isinstance(error, errors.HfHubHTTPError):
        error = error.__cause__
    return None if error is None else error.response.status_code


def _explain(origin: Origin, error: Exception) -> str:
    repo, status = origin.source, _status(error)
    if isinstance(error, errors.GatedRepoError):
        return (
            f"{repo} is gated. Accept its terms on its Hub page, then set HF_TOKEN to an access "
            "token of that account."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return (
            f"{repo} has no revision {origin.revision}. Give a branch, tag or commit that it has."
        )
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
