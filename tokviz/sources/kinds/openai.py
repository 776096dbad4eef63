"""OpenAI's encodings, from tiktoken's own definitions and download."""

from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tokviz.core.backends.tiktoken import TiktokenBackend
from tokviz.core.tokenizer import Code, Origin, Tokenizer
from tokviz.errors import TokvizError
from tokviz.sources.background import in_background
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.source import Source
from tokviz.wording import quote

ENCODINGS = ("o200k_base", "cl100k_base")
"""These outrank a folder of the same name."""

_ALL_ENCODINGS = (*ENCODINGS, "o200k_harmony", "p50k_base", "p50k_edit", "r50k_base")
_DOWNLOAD_SECONDS = 30
_HOW_TO_GET_IT = (
    "Check the network and the proxy. Or load it on another computer with TIKTOKEN_CACHE_DIR set "
    "to a folder, copy that folder here, and set the same."
)


def known_names() -> list[str]:
    from tiktoken.model import MODEL_TO_ENCODING

    return [*filter(encoding_of, MODEL_TO_ENCODING), *_ALL_ENCODINGS]


def encoding_of(name: str) -> str | None:
    """By tiktoken's own table. GPT-2 stays the Hub's, which has its configs too."""
    if "/" in name or name in _ALL_ENCODINGS:
        return None if "/" in name else name
    from tiktoken.model import encoding_name_for_model

    # By its prefix, tiktoken would take ft:gpt-4.1-mini for a GPT-4.
    model = name.lower().removeprefix("ft:").partition(":")[0]
    with suppress(KeyError):
        return found if (found := encoding_name_for_model(model)) in _ALL_ENCODINGS else None
    return None


@dataclass
class OpenAIEncoding(Source):
    name: str
    """Of the encoding, or of a model that uses it."""
    encoding: str
    is_downloaded = True
    has_a_model = False

    def build(self, checkpoint: Checkpoint, engine: str | None = None) -> Tokenizer:
        import tiktoken

        if engine:
            raise TokvizError(
                f"This is an OpenAI encoding, which has no engines. Leave {quote(engine)} out."
            )
        definition = _download(self.encoding)
        size = max(definition["mergeable_ranks"].values()) + 1
        notice = (
            f"{self.name} uses the encoding {self.encoding}, going by tiktoken's table. A whole "
            "API request counts a few tokens more than its texts."
        )
        return Tokenizer(
            Origin(self.name, Code(repr(self.encoding)), engine="tiktoken"),
            TiktokenBackend(tiktoken.Encoding(**definition), size),
            class_name="tiktoken.Encoding",
            roles={"eos_token": "<|endoftext|>"},
            role_ids={"eos_token": definition["special_tokens"]["<|endoftext|>"]},
            notices=(notice,) * (self.name != self.encoding),
        )


def _download(encoding: str) -> dict[str, Any]:
    from tiktoken_ext.openai_public import ENCODING_CONSTRUCTORS

    # Not get_encoding, which would keep it in memory for ever. Its download has no time limit.
    download = in_background(ENCODING_CONSTRUCTORS[encoding])
    if not wait([download], _DOWNLOAD_SECONDS).done:
        raise TokvizError(f"The download of {encoding} is taking too long.", _HOW_TO_GET_IT)
    try:
        definition: dict[str, Any] = download.result()
    except (OSError, ValueError) as error:  # the errors of requests are OSErrors
        problem = f"{encoding} could not be downloaded, because {_cause(error)}."
        is_local = getattr(error, "filename", None)
        fix = "Set TIKTOKEN_CACHE_DIR to a folder that can be written."
        raise TokvizError(problem, fix if is_local else _HOW_TO_GET_IT) from error
    return definition


def _cause(error: Exception) -> str:
    if not isinstance(error, OSError):
        return "another file came in its place, as from a proxy's login page"
    if error.filename:
        return f"it cannot be saved ({error.strerror})"
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return f"OpenAI's server answered {status}"
    if type(error).__name__ == "SSLError":
        return "the certificate of OpenAI's server is not trusted here"
    return "OpenAI's server, openaipublic.blob.core.windows.net, cannot be reached"
