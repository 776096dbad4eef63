"""The cause and the fix, for whatever goes wrong on the way to the Hub."""

import re

from huggingface_hub import errors

from tokviz import settings
from tokviz.errors import is_disk_full
from tokviz.sources.hub.repository import Repository, httpx, status_of
from tokviz.wording import quote

FAILURES = (httpx.HTTPError, OSError, RuntimeError, ImportError)

_BAD_TOKEN = re.compile(r"expired|invalid credentials|invalid user token|revoked", re.IGNORECASE)


def explain(repository: Repository, error: Exception) -> str:
    return (
        _refusal(repository, error) or _local_fault(repository, error) or _outage(repository, error)
    )


def _give_a_token() -> str:
    if settings.is_on_server():
        return "enter under “Your Hub access token” in the sidebar a token"
    return "set HF_TOKEN to an access token"


def _refusal(repository: Repository, error: Exception) -> str | None:
    name, status, give = repository.name, status_of(error), _give_a_token()
    if status == 401 and _BAD_TOKEN.search(f"{error} {error.__cause__}"):
        return (
            f"The Hub turned the access token down as expired or invalid. Make a new one, and "
            f"{give} that works."
        )
    if isinstance(error, errors.GatedRepoError):
        return f"{name} is gated. Accept its terms on its Hub page, then {give} of that account."
    if isinstance(error, errors.RevisionNotFoundError):
        return (
            f"{name} has no revision {repository.revision}. "
            "Give a branch, tag or commit that it has."
        )
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return f"{name} has no such file. Check its name on the model's page."
    if status in (401, 404):
        return (
            f"{name} was not found on the Hub. Check the spelling. If the model is private, {give} "
            "that can read it."
        )
    if status == 403:
        return (
            f"The Hub, or its mirror, refused to serve {name} (403). Check the spelling, or {give} "
            "that may read it."
        )
    if status == 429:
        return (
            f"The Hub's rate limit stopped the download of {name}. Try again in a few minutes, or "
            f"{give} of your own, which has a higher limit."
        )
    return None


def _local_fault(repository: Repository, error: Exception) -> str | None:
    name = repository.name
    if is_disk_full(error):
        return (
            f"{name} could not be saved, because the disk is full. Free some space, or set HF_HOME."
        )
    if isinstance(error, OSError) and error.filename:
        return (
            f"{name} could not be saved ({error.strerror}). "
            "Set HF_HOME to a folder that can be written."
        )
    if isinstance(error, ImportError):
        return (
            f"The download of {name} needs another package: {quote(str(error), 200)}. Install it, "
            "or unset the proxy."
        )
    if isinstance(error, RuntimeError):
        return (
            f"The download of {name} failed: {quote(str(error), 200)}. Try again, or set "
            "HF_HUB_DISABLE_XET=1."
        )
    return None


def _outage(repository: Repository, error: Exception) -> str:
    status = status_of(error)
    answer = f" (it answered {status})" if status else ""
    is_offline = isinstance(error, errors.OfflineModeIsEnabled)
    fix = "Unset HF_HUB_OFFLINE" if is_offline else "Check the network"
    return (
        f"The Hub cannot be reached{answer}, and no complete copy of {repository.name} was "
        f"downloaded before. {fix} and try again, or choose demo, which is built in."
    )
