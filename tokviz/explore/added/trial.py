"""`try_tokens`: a text before and after tokens are added, with the findings."""

from collections.abc import Iterable

from tokenizers import AddedToken

from tokviz.core.adding import distinct
from tokviz.core.objects import as_tokenizer
from tokviz.core.tokenizer import Tokenizer
from tokviz.drawable import Drawable
from tokviz.explore.added.effects import Effects
from tokviz.explore.added.rules import RULES
from tokviz.findings import Finding
from tokviz.lazy import cached_property


class Trial(Drawable, Effects):
    @cached_property
    def findings(self) -> list[Finding]:
        return RULES.run(self).findings


def try_tokens(tok: Tokenizer, tokens: Iterable[str | AddedToken], text: str) -> Trial:
    """Tokenize `text` with and without `tokens`. `tok` itself does not change."""
    return Trial.of(as_tokenizer(tok), distinct(tokens), text)
