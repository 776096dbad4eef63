"""See exactly what a tokenizer does to a text, and what is wrong.

Each name is imported on first use, so `import tokviz` is quick and loads no large library.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokviz.analysis.added.suggestions import suggest_tokens as suggest_tokens
    from tokviz.analysis.added.trial import try_tokens as try_tokens
    from tokviz.analysis.batches.check import check_batch as check_batch
    from tokviz.analysis.compare.comparison import compare_texts as compare_texts
    from tokviz.analysis.corpus.measure import measure_corpus as measure_corpus
    from tokviz.analysis.explain.stages import explain as explain
    from tokviz.analysis.ids.decoding import detokenize as detokenize
    from tokviz.chat.render import render_chat as render_chat
    from tokviz.core.adding import add_tokens as add_tokens
    from tokviz.core.tokenization import Tokenization as Tokenization
    from tokviz.core.tokenize import tokenize as tokenize
    from tokviz.core.tokenizer import Tokenizer as Tokenizer
    from tokviz.datasets.audit import audit_dataset as audit_dataset
    from tokviz.errors import TokvizError as TokvizError
    from tokviz.findings import Finding as Finding
    from tokviz.fixes.model import fix_model as fix_model
    from tokviz.inputs.ids import parse_ids as parse_ids
    from tokviz.models.check import check_model as check_model
    from tokviz.models.diff import diff_tokenizers as diff_tokenizers
    from tokviz.models.scores import untrained_tokens as untrained_tokens
    from tokviz.sources.resolve import load as load
    from tokviz.training.callback import TrainerCheck as TrainerCheck
    from tokviz.training.check import check_trainer as check_trainer

_MODULE_OF = {
    "Finding": "findings",
    "Tokenization": "core.tokenization",
    "Tokenizer": "core.tokenizer",
    "TokvizError": "errors",
    "TrainerCheck": "training.callback",
    "add_tokens": "core.adding",
    "audit_dataset": "datasets.audit",
    "check_batch": "analysis.batches.check",
    "check_model": "models.check",
    "check_trainer": "training.check",
    "diff_tokenizers": "models.diff",
    "compare_texts": "analysis.compare.comparison",
    "detokenize": "analysis.ids.decoding",
    "explain": "analysis.explain.stages",
    "fix_model": "fixes.model",
    "load": "sources.resolve",
    "measure_corpus": "analysis.corpus.measure",
    "parse_ids": "inputs.ids",
    "render_chat": "chat.render",
    "suggest_tokens": "analysis.added.suggestions",
    "tokenize": "core.tokenize",
    "try_tokens": "analysis.added.trial",
    "untrained_tokens": "models.scores",
}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'tokviz' has no attribute {name!r}")
    return getattr(import_module(f"tokviz.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]


class _PickledByName(ModuleType):
    """Outside site-packages, `datasets.map` would pickle the package with all its live state."""

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return import_module, (self.__name__,)


sys.modules[__name__].__class__ = _PickledByName
