"""The files of one repository on the Hub.

huggingface_hub retries a refused connection for 46 s and a rate limit for half an hour. So we ask
with a few quick tries of our own, and watch its downloads from outside.
"""

import hashlib
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import huggingface_hub as hf
from huggingface_hub import constants, errors
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, tqdm

from tokviz.sources import disk_cache
from tokviz.sources.background import in_background

T = TypeVar("T")

httpx = import_module("httpx" if hf.__version__.startswith("1.") else "httpx2")
"""The client that huggingface_hub uses, whose errors come through."""

DOWNLOADS = "downloads"
_WATCH_SECONDS = 2
_PAUSES = (0.3, 0.7)  # seconds before each further try
_NO_LIST = (403, 404, 405, 501)  # what a mirror answers if it cannot list a model's files


class Access(NamedTuple):
    token: str | Literal[False] | None = None
    """None leaves it to HF_TOKEN, or to the login on this machine. False sends none."""
    is_private: bool = False
    """Whether the files stay out of every cache, from which others could be served."""
    is_bounded: bool = False
    """Whether they go to a cache of limited size, and not to the user's own."""


DEFAULT_ACCESS = Access()


@dataclass
class Progress:
    """The bytes of the downloads so far. `total` counts only those that have begun."""

    done: int = 0
    total: int = 0


PROGRESS: ContextVar[Progress | None] = ContextVar("progress", default=None)


def status_of(error: BaseException | None) -> int | None:
    while error is not None and not isinstance(error, errors.HfHubHTTPError):
        error = error.__cause__
    return None if error is None else error.response.status_code


def _with_tries(ask: Callable[[], T]) -> T:
    """A server's error or a dropped connection may pass. A timeout has waited long enough."""
    for pause in _PAUSES:
        try:
            return ask()
        except (errors.HfHubHTTPError, httpx.NetworkError, httpx.RemoteProtocolError) as error:
            if status_of(error) not in (None, 500, 502, 503, 504):
                raise
        time.sleep(pause)
    return ask()


@dataclass(frozen=True)
class Repository:
    name: str
    revision: str | None = None
    access: Access = field(default=DEFAULT_ACCESS, repr=False)

    @property
    def cache(self) -> Path | None:
        """Where its downloads stay, if that is not the usual place. It may be removed whole."""
        key = repr([self.name, self.revision, self.access.token is False])
        name = hashlib.sha256(key.encode()).hexdigest()
        return disk_cache.folder(DOWNLOADS) / name if self.access.is_bounded else None

    def downloaded(self, path: str) -> object:
        """The path of an earlier download, a mark that the file does not exist, or None."""
        if self.access.is_private:
            return None
        found = hf.try_to_load_from_cache(self.name, path, self.cache, self.revision)
        if found is None and self.access.token is not False:  # the host's may be of private models
            return hf.try_to_load_from_cache(self.name, path, revision=self.revision)
        return found

    def sizes(self, wanted: Sequence[str]) -> dict[str, int]:
        """Of every file. From a mirror that has no list, only of those `wanted`, and as 0."""
        try:
            info = _with_tries(self._info)
        except errors.HfHubHTTPError as error:
            has_no_list = type(error) is errors.HfHubHTTPError and status_of(error) in _NO_LIST
            if has_no_list and (found := self._existing(wanted)):
                return dict.fromkeys(found, 0)
            raise
        return {file.rfilename: file.size or 0 for file in info.siblings or []}

    def _info(self) -> hf.ModelInfo:
        try:
            return hf.model_info(
                self.name,
                revision=self.revision,
                token=self.access.token,
                timeout=constants.HF_HUB_ETAG_TIMEOUT,
                files_metadata=True,
            )
        except (ValueError, KeyError, TypeError) as error:  # such as a hotel's login page
            if status_of(error):
                raise
            raise ConnectionError("the answer was not the Hub's") from error

    def _existing(self, names: Sequence[str]) -> list[str]:
        def exists(name: str) -> bool:
            try:
                self._ask_for(name)
            except errors.HfHubHTTPError as error:
                if isinstance(error, errors.GatedRepoError) or status_of(error) not in (403, 404):
                    raise
                return False
            return True

        asked = {name: in_background(partial(exists, name)) for name in names}
        return [name for name, answer in asked.items() if answer.result()]

    def _ask_for(self, name: str) -> None:
        """Raise what a download of this file would run into."""
        self.read(name, 0, 1)

    def read(self, name: str, start: int, size: int) -> bytes:
        """A part of a file. It is shorter than `size` where the file ends."""

        def ask() -> bytes:
            with hf.get_session().stream(
                "GET",
                hf.hf_hub_url(self.name, name, revision=self.revision),
                headers=build_hf_headers(token=self.access.token)
                | {"Range": f"bytes={start}-{start + size - 1}", "Accept-Encoding": "identity"},
                timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT,
                follow_redirects=True,
            ) as response:
                if response.status_code == 416:  # the file ends before `start`
                    return b""
                hf_raise_for_status(response)
                skipped = 0 if response.status_code == 206 else start  # a mirror may send it all
                data = bytearray()
                for chunk in response.iter_bytes():
                    data += chunk
                    if len(data) >= skipped + size:
                        break
                return bytes(data[skipped : skipped + size])

        return _with_tries(ask)

    def metadata(self, name: str) -> hf.HfFileMetadata:
        url = hf.hf_hub_url(self.name, name, revision=self.revision)
        return _with_tries(lambda: hf.get_hf_file_metadata(url, token=self.access.token))

    def download(self, names: Sequence[str], cache: str | Path | None) -> list[Path]:
        """Side by side. We give up only if no bytes arrive, and the Hub then fails to answer."""
        progress = PROGRESS.get() or Progress()
        fetch = partial(
            hf.hf_hub_download,
            self.name,
            revision=self.revision,
            token=self.access.token,
            cache_dir=cache,
            tqdm_class=counting_into(progress),
        )
        downloads = {in_background(partial(fetch, name)): name for name in names}
        seen = 0
        while pending := wait(downloads, _WATCH_SECONDS).not_done:
            if progress.done == seen:
                self._ask_for(downloads[pending.pop()])
            seen = progress.done
        return [Path(str(download.result())) for download in downloads]


def counting_into(progress: Progress) -> Any:
    """The client's own bar, which a terminal shows, made to count for us too."""

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            progress.total += options.get("total") or 0
            super().__init__(*arguments, **options | {"disable": None, "leave": False})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> Any:
            progress.done += int(n or 0)
            return super().update(n)

    return Bar
