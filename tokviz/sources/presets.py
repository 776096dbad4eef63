"""The tokenizers that the picker offers."""

from difflib import get_close_matches
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from tokviz import settings
from tokviz.sources.kinds.openai import encoding_of, known_names
from tokviz.wording import listing


class Preset(NamedTuple):
    source: str
    gated: bool = False
    needs_mecab: bool = False

    @property
    def model(self) -> str:
        """Without its owner, so it begins with its family's name."""
        return self.source.rpartition("/")[2] if self in _BUILT_IN else self.source

    @property
    def label(self) -> str:
        """With what it needs that may be missing."""
        if self.needs_mecab and not _has_mecab():
            return f"{self.model} (needs the ja extra)"
        return f"{self.model} (gated)" if self.gated else self.model


@cache
def _has_mecab() -> bool:
    return bool(find_spec("fugashi") and find_spec("unidic_lite"))


_BUILT_IN = (
    Preset("HuggingFaceTB/SmolLM2-135M-Instruct"),
    Preset("openai-community/gpt2"),
    Preset("google-bert/bert-base-uncased"),
    Preset("google-bert/bert-base-multilingual-cased"),
    Preset("FacebookAI/roberta-base"),
    Preset("FacebookAI/xlm-roberta-base"),
    Preset("google-t5/t5-small"),
    Preset("albert/albert-base-v2"),
    Preset("Qwen/Qwen3.5-2B"),
    Preset("Qwen/Qwen2.5-Coder-7B-Instruct"),
    Preset("Qwen/Qwen2.5-14B-Instruct"),
    Preset("unsloth/Llama-3.2-1B-Instruct"),
    Preset("deepseek-ai/DeepSeek-V3.1"),
    Preset("zai-org/GLM-4.7-Flash"),
    Preset("microsoft/Phi-4-mini-instruct"),
    Preset("openai/gpt-oss-20b"),
    Preset("google/gemma-3-12b-it", gated=True),
    Preset("mistralai/Mistral-7B-Instruct-v0.2"),
    Preset("mistralai/Mistral-Small-3.2-24B-Instruct-2506"),
    Preset("speakleash/Bielik-11B-v3.0-Instruct", gated=True),
    Preset("utter-project/EuroLLM-9B-Instruct", gated=True),
    Preset("swiss-ai/Apertus-8B-Instruct-2509"),
    Preset("tohoku-nlp/bert-base-japanese-v3", needs_mecab=True),
    Preset("gpt-5"),
    Preset("gpt-4o"),
    Preset("o200k_base"),
    Preset("cl100k_base"),
    Preset("demo"),
)


def presets() -> list[Preset]:
    known = {preset.source: preset for preset in _BUILT_IN}
    names = settings.names("TOKVIZ_PRESETS") or list(known)
    return [
        known.get(name, Preset(name))
        for name in names
        if name == "demo" or settings.is_allowed(name)
    ]


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def of_the_family(name: str) -> str | None:
    """The first preset whose name begins so, as `llama` or `Qwen 2.5` do. A whole name has none."""
    if "/" in name or not _plain(name)[1:] or encoding_of(name):
        return None
    found = [preset for preset in presets() if _plain(preset.model).startswith(_plain(name))]
    return found[0].source if found and name not in (preset.model for preset in found) else None


def nearest(name: str) -> str:
    """A sentence for a name that was not found, or nothing."""
    sources = {preset.source: preset.model for preset in presets()}
    if "/" in name:
        close = get_close_matches(name, sources.keys() - {name}, 3, 0.9)
    else:
        by_model = {own: own for own in filter(settings.is_allowed, known_names())}
        by_model |= {model.lower(): source for source, model in sources.items()}
        close = [by_model[own] for own in get_close_matches(name.lower(), by_model, 4, 0.55)]
        close = [*filter(None, [of_the_family(name)]), *close]
    return f"The nearest known names are {listing(close, 5)}." if close else ""
