"""`audit_dataset`: the totals and the findings of a dataset, summed up as its rows stream by."""

from array import array
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from tokviz.chat.render import check_template_name
from tokviz.core.objects import as_tokenizer
from tokviz.core.tokenizer import Tokenizer
from tokviz.datasets.reading import rows_of_data
from tokviz.datasets.rows import AuditRow, audit_rows
from tokviz.datasets.rules import RULES
from tokviz.drawable import Drawable
from tokviz.findings import Finding
from tokviz.inputs.json_files import check_plain
from tokviz.lazy import cached_property
from tokviz.wording import listing, quote

if TYPE_CHECKING:
    import pandas as pd

MOST_EXAMPLES = 3
BAD_ROW = "bad-row"

_FACTS = {
    "text-injected",
    "not-prefix-stable",
    "pad-is-eos",
    "marker-not-a-token",
    "setting-ignored",
    "special-token-spelled",
}
Kind = tuple[str, str]
"""A finding's level and code."""


def is_a_fact(finding: Finding) -> bool:
    """Whether it is about the tokenizer or the template, and so is said once."""
    return finding.code in _FACTS or (finding.code, finding.level) == ("double-bos", "note")


def codes_of(row: AuditRow) -> tuple[str, ...]:
    if row.error:
        return (BAD_ROW,)
    return tuple(dict.fromkeys(each.code for each in row.findings if not is_a_fact(each)))


@dataclass(eq=False, repr=False)
class Audit(Drawable):
    """It keeps 20 bytes of each row."""

    max_length: int | None
    notices: list[str] = field(default_factory=list)
    """On how the files were read."""
    shapes: Counter[str] = field(default_factory=Counter)
    unused_columns: set[str] = field(default_factory=set)
    conversions: set[str] = field(default_factory=set)
    lengths: Counter[int] = field(default_factory=Counter)
    """Of each sequence. A preference pair has two."""
    counts: Counter[Kind] = field(default_factory=Counter)
    """How many rows have each kind of finding."""
    examples: dict[Kind, list[Finding]] = field(default_factory=dict)
    """The first few of each kind."""
    errors: list[tuple[int, str, str]] = field(default_factory=list)
    """The number, the place and the message of the first few bad rows."""
    first_disagreement: tuple[int, str] | None = None
    _sums: Counter[str] = field(default_factory=Counter)
    _tokens: "array[int]" = field(default_factory=lambda: array("i"))
    _trained: "array[int]" = field(default_factory=lambda: array("i"))
    _codes: list[tuple[str, ...]] = field(default_factory=list)
    _distinct_codes: dict[tuple[str, ...], tuple[str, ...]] = field(default_factory=dict)

    def add(self, row: AuditRow) -> None:
        codes = codes_of(row)
        self._codes.append(self._distinct_codes.setdefault(codes, codes))
        if row.error:
            self._sums["bad_lines"] += 1
            self._tokens.append(-1)
            self._trained.append(-1)
            if len(self.errors) < MOST_EXAMPLES:
                self.errors.append((row.number, row.where, row.error))
            return
        self.shapes[row.shape] += 1
        self.unused_columns |= row.unused
        self.conversions |= row.conversions
        self._count_tokens(row)
        self._count_findings(row)

    def _count_tokens(self, row: AuditRow) -> None:
        lengths = [len(each.result.ids) for each in row.sequences]
        masks = [each.mask for each in row.sequences]
        trained = [sum(mask[: self.max_length]) for mask in masks if mask is not None]
        is_known = len(trained) == len(masks)
        self.lengths.update(lengths)
        self._tokens.append(sum(lengths))
        self._trained.append(sum(trained) if is_known else -1)
        self._sums["cut_off"] += self.max_length is not None and max(lengths) > self.max_length
        self._sums["no_trained_token"] += 0 in trained
        self._sums["mask_unavailable"] += not is_known
        self._sums["trained_tokens"] += sum(trained)

    def _count_findings(self, row: AuditRow) -> None:
        firsts = {(each.level, each.code): each for each in reversed(row.findings)}
        for kind, finding in reversed(firsts.items()):
            self.counts[kind] += 1
            if is_a_fact(finding):
                self.examples.setdefault(kind, [finding])
            elif self.counts[kind] <= MOST_EXAMPLES:
                self.examples.setdefault(kind, []).append(row.placed(finding))
        if row.engines_disagree:
            self.counts["note", "engines-disagree"] += 1
            self.first_disagreement = self.first_disagreement or (row.number, row.where)

    @property
    def shape(self) -> str | None:
        """That of most rows."""
        return self.shapes.most_common(1)[0][0] if self.shapes else None

    @property
    def totals(self) -> dict[str, int]:
        names = ("bad_lines", "cut_off", "no_trained_token", "mask_unavailable")
        return {
            "conversations": self.shapes.total(),
            **{name: self._sums[name] for name in names},
            "tokens": sum(length * count for length, count in self.lengths.items()),
            "longest": max(self.lengths, default=0),
            "trained_tokens": self._sums["trained_tokens"],
        }

    def percentile(self, percent: int) -> int:
        """Of the sequences' lengths."""
        sizes = sorted(self.lengths)
        running = np.cumsum([self.lengths[size] for size in sizes])
        return sizes[np.searchsorted(running, running[-1] * percent / 100)] if sizes else 0

    @cached_property
    def rows(self) -> "pd.DataFrame":
        """A bad row has no tokens, and a row whose mask is unavailable no trained tokens."""
        import pandas as pd

        tokens, trained = (
            pd.Series(np.array(each), dtype="Int64") for each in (self._tokens, self._trained)
        )
        return pd.DataFrame(
            {
                "row": np.arange(1, len(self._codes) + 1),
                "tokens": tokens.mask(tokens < 0),
                "trained": trained.mask(trained < 0),
                "codes": list(map(list, self._codes)),
            }
        )

    @property
    def findings(self) -> list[Finding]:
        """Facts are said once. Of a row's findings, the first three of each kind are here."""
        return [each for found in self.examples.values() for each in found] + RULES.run(self)

    @property
    def setting(self) -> str:
        """What was taken for granted, in words."""
        shapes = listing(f"{name} ({count:,})" for name, count in self.shapes.most_common())
        limit = f"{self.max_length:,} tokens" if self.max_length else "none"
        sentences = [
            f"Shape: {shapes if len(self.shapes) > 1 else self.shape or 'none'}.",
            f"Maximum length: {limit}.",
        ]
        if self.unused_columns:
            sentences.append(f"Unused: {listing(map(quote, sorted(self.unused_columns)), 8)}.")
        return " ".join(sentences)

    def warnings(self, ignored: Collection[str] = (), tolerated_cut: float = 0) -> set[str]:
        """The codes that fail the audit. `tolerated_cut` is a share of the rows."""
        codes = {each.code for each in self.findings if each.level == "warning"}
        if self._sums["cut_off"] <= tolerated_cut * self.shapes.total():
            codes.discard("over-max-length")
        return codes - set(ignored)


def audit_dataset(
    tok: Tokenizer,
    data: Any,
    *,
    template: str | None = None,
    max_length: int | None = None,
    encoding: str | None = None,
    **variables: Any,
) -> Audit:
    """`data` is a path, several paths, or an iterable of dicts such as a `datasets.Dataset`.

    `max_length` is the tokenizer's by default. `variables` go to the template.
    """
    tok = as_tokenizer(tok)
    check_template_name(tok, template)
    check_plain(variables, "The variables")
    tok = tok.with_max_length(max_length)
    audit = Audit(tok.max_length)
    rows = rows_of_data(data, encoding, audit.notices)
    for row in audit_rows(tok, rows, template, variables):
        audit.add(row)
    return audit
