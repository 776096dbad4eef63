"""OpenAI's encodings, from tiktoken's own definitions and download."""

from concurrent.futures import wait
from dataclasses import dataclass

from tokviz.core.backends.tiktoken import TiktokenBackend
from tokviz.core.tokenizer import Code, Origin, Tokenizer
from tokviz.errors import TokvizError, library_errors
from tokviz.sources.background import in_background
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.source import Source
from tokviz.wording import quote

ENCODINGS = ("o200k_base", "cl100k_base")

_DOWNLOAD_SECONDS = 30


@dataclass
class OpenAIEncoding(Source):
    name: str
    is_downloaded = True
    has_a_model = False

    def build(self, checkpoint: Checkpoint, engine: str | None = None) -> Tokenizer:
        if engine:
            raise TokvizError(
                f"This is an OpenAI encoding, which has no engines. Leave {quote(engine)} out."
            )
        return _download(self.name)


def _download(name: str) -> Tokenizer:
    import tiktoken
    from tiktoken_ext.openai_public import ENCODING_CONSTRUCTORS

    # Not get_encoding, which would keep it in memory for ever. Its download has no time limit.
    download = in_background(ENCODING_CONSTRUCTORS[name])
    fix = "Check the network, or set TIKTOKEN_CACHE_DIR to a copy of tiktoken's cache."
    if not wait([download], _DOWNLOAD_SECONDS).done:
        raise TokvizError(f"The download of {name} is taking too long. {fix}")
    with library_errors(f"{name} could not be downloaded", fix):
        definition = download.result()
    backend = TiktokenBackend(tiktoken.Encoding(**definition), len(definition["mergeable_ranks"]))
    return Tokenizer(
        Origin(name, Code(repr(name)), engine="tiktoken"),
        backend,
        class_name="tiktoken.Encoding",
        roles={"eos_token": "<|endoftext|>"},
        role_ids={"eos_token": definition["special_tokens"]["<|endoftext|>"]},
    )
