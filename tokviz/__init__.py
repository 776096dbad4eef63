"""See exactly what a tokenizer does to a text, and what is wrong.

Each name is imported on first use, so `import tokviz` is quick and loads no large library.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from tokviz import hooks

if TYPE_CHECKING:
    from tokviz.checks.audit.audit import audit_dataset as audit_dataset
    from tokviz.checks.batch import check_batch as check_batch
    from tokviz.checks.model import check_model as check_model
    from tokviz.checks.trainer.callback import TrainerCheck as TrainerCheck
    from tokviz.checks.trainer.check import CheckFailed as CheckFailed
    from tokviz.checks.trainer.check import check_trainer as check_trainer
    from tokviz.core.adding import add_tokens as add_tokens
    from tokviz.core.tokenization import Tokenization as Tokenization
    from tokviz.core.tokenize import tokenize as tokenize
    from tokviz.core.tokenizer import Tokenizer as Tokenizer
    from tokviz.errors import TokvizError as TokvizError
    from tokviz.examples.from_messages import render_chat as render_chat
    from tokviz.explore.added.suggestions import suggest_tokens as suggest_tokens
    from tokviz.explore.added.trial import try_tokens as try_tokens
    from tokviz.explore.compare.comparison import compare_texts as compare_texts
    from tokviz.explore.corpus.measure import measure_corpus as measure_corpus
    from tokviz.explore.decode import detokenize as detokenize
    from tokviz.explore.explain.stages import explain as explain
    from tokviz.explore.probabilities.replies import read_logprobs as read_logprobs
    from tokviz.explore.probabilities.scoring import score as score
    from tokviz.findings import Finding as Finding
    from tokviz.inputs.ids import parse_ids as parse_ids
    from tokviz.models.diff import diff_tokenizers as diff_tokenizers
    from tokviz.models.fixes.model import fix_model as fix_model
    from tokviz.models.scores import untrained_tokens as untrained_tokens
    from tokviz.sources.resolve import load as load

_MODULE_OF = {
    "CheckFailed": "checks.trainer.check",
    "Finding": "findings",
    "Tokenization": "core.tokenization",
    "Tokenizer": "core.tokenizer",
    "TokvizError": "errors",
    "TrainerCheck": "checks.trainer.callback",
    "add_tokens": "core.adding",
    "audit_dataset": "checks.audit.audit",
    "check_batch": "checks.batch",
    "check_model": "checks.model",
    "check_trainer": "checks.trainer.check",
    "diff_tokenizers": "models.diff",
    "compare_texts": "explore.compare.comparison",
    "detokenize": "explore.decode",
    "explain": "explore.explain.stages",
    "fix_model": "models.fixes.model",
    "load": "sources.resolve",
    "measure_corpus": "explore.corpus.measure",
    "parse_ids": "inputs.ids",
    "read_logprobs": "explore.probabilities.replies",
    "render_chat": "examples.from_messages",
    "score": "explore.probabilities.scoring",
    "suggest_tokens": "explore.added.suggestions",
    "tokenize": "core.tokenize",
    "try_tokens": "explore.added.trial",
    "untrained_tokens": "models.scores",
}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'tokviz' has no attribute {name!r}")
    return getattr(import_module(f"tokviz.{_MODULE_OF[name]}"), name)


def _draw(view: object, form: str) -> str:
    return str(getattr(import_module("tokviz.display.notebook"), form)(view))


hooks.draw = _draw
hooks.codes = lambda: import_module("tokviz.rules").CODES


def __dir__() -> list[str]:
    return [*globals(), *__all__]


class _PickledByName(ModuleType):
    """Outside site-packages, `datasets.map` would pickle the package with all its live state."""

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return import_module, (self.__name__,)


sys.modules[__name__].__class__ = _PickledByName
