"""`try_tokens`: a text before and after tokens are added, with the findings."""

from collections.abc import Iterable

from tokenizers import AddedToken

from tokviz.core.adding import distinct
from tokviz.core.objects import as_tokenizer
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Drawable, Picture, View, entries
from tokviz.explore.added.effects import Effects
from tokviz.explore.added.rules import RULES
from tokviz.findings import Finding, run
from tokviz.lazy import cached_property
from tokviz.wording import plural


class Trial(Drawable, Effects):
    @cached_property
    def findings(self) -> list[Finding]:
        return run(RULES, self).findings

    def view(self) -> View:
        headline = f"{plural(len(self.before), 'token')} before, and {len(self.after):,} after"
        return View(
            headline,
            entries(self.findings),
            [Picture(self.before, "Before"), Picture(self.after, "After")],
        )


def try_tokens(tok: Tokenizer, tokens: Iterable[str | AddedToken], text: str) -> Trial:
    """Tokenize `text` with and without `tokens`. `tok` itself does not change."""
    return Trial.of(as_tokenizer(tok), distinct(tokens), text)
