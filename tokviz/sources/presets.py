"""The tokenizers that the picker offers."""

from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from tokviz import settings


class Preset(NamedTuple):
    source: str
    gated: bool = False
    needs_mecab: bool = False

    @property
    def label(self) -> str:
        """With what it needs that may be missing."""
        if self.needs_mecab and not _has_mecab():
            return f"{self.source} (needs the ja extra)"
        return f"{self.source} (gated)" if self.gated else self.source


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
    Preset("openai/gpt-oss-20b"),
    Preset("google/gemma-3-12b-it", gated=True),
    Preset("mistralai/Mistral-7B-Instruct-v0.2"),
    Preset("mistralai/Mistral-Small-3.2-24B-Instruct-2506"),
    Preset("speakleash/Bielik-11B-v3.0-Instruct", gated=True),
    Preset("utter-project/EuroLLM-9B-Instruct", gated=True),
    Preset("swiss-ai/Apertus-8B-Instruct-2509"),
    Preset("tohoku-nlp/bert-base-japanese-v3", needs_mecab=True),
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
