"""`audit_dataset`: the totals and the findings of a dataset, summed up as its rows stream by."""

import os
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tokviz.chat.render import check_template_name
from tokviz.checks.audit.jobs import Workers, summaries
from tokviz.checks.audit.kept_rows import KeptRows, keeping
from tokviz.checks.audit.reading import Dataset, Part, dataset_of
from tokviz.checks.audit.rules import RULES, duplicate_row
from tokviz.checks.audit.summary import Summary, Wanted
from tokviz.checks.audit.token_uses import TokenUses
from tokviz.core.characters import Ints
from tokviz.core.objects import as_tokenizer
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Checked, View
from tokviz.errors import check_count, check_share, check_type
from tokviz.examples.from_rows import with_a_known_shape
from tokviz.examples.rules.rendering import variable_unused
from tokviz.examples.setup import Setup
from tokviz.examples.shapes.columns import used_columns
from tokviz.examples.shapes.shapes import ENCODER_SHAPES
from tokviz.findings import Place, run
from tokviz.findings.report import BEFORE_TRAINING, Report, Tally
from tokviz.findings.rules import known_codes
from tokviz.inputs.rows import Row
from tokviz.lazy import cached_property
from tokviz.outputs import writing
from tokviz.sources.resolve import paths_of
from tokviz.weights.at_hand import weights_of
from tokviz.weights.files import Weights
from tokviz.weights.untrained import Needs, untrained_token
from tokviz.wording import listing, plural, quote

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray


@dataclass(eq=False, repr=False)
class Audit(Checked):
    """It keeps 28 bytes of each row. Of the rows' findings it keeps the first few of each kind."""

    setup: Setup
    name: str
    reading_notices: list[str]
    token_uses: TokenUses | None = None
    """None if the tokenizer belongs to no model."""
    keeper: KeptRows | None = None
    """What writes the rows that raise no warning, if that was asked for."""
    ignored: Collection[str] = ()
    max_cut: float = 0
    """The share of rows that may be cut off."""
    file_sizes: Sequence[tuple[str, int]] = ()
    """The name of each file, and how many rows it has."""
    has_conversations: bool = False
    has_media: bool = False
    texts: Counter[tuple[str, bool]] = field(default_factory=Counter)
    """Of an embedding model's rows: how many texts each column has, by whether they are cut."""
    reply_ending: list[int] = field(default_factory=list)
    shapes: Counter[str] = field(default_factory=Counter)
    unused_columns: set[str] = field(default_factory=set)
    unread_columns: set[str] = field(default_factory=set)
    lengths: Counter[int] = field(default_factory=Counter)
    """Of each sequence. A preference pair has two."""
    row_lengths: Counter[int] = field(default_factory=Counter)
    """Of each row's longest sequence, which decides whether the row is cut off."""
    _tally: Tally = field(default_factory=Tally)
    _sums: Counter[str] = field(default_factory=Counter)
    _tokens: "array[int]" = field(default_factory=lambda: array("i"))
    _trained: "array[int]" = field(default_factory=lambda: array("i"))
    _hashes: "array[int]" = field(default_factory=lambda: array("q"))
    _lines: "array[int]" = field(default_factory=lambda: array("i"))
    """A row with no line has minus its number in its file."""
    _files: list[tuple[int, str | None]] = field(default_factory=list)
    """Each with the number of its first row."""
    _codes: list[tuple[str, ...]] = field(default_factory=list)
    _distinct_codes: dict[tuple[str, ...], tuple[str, ...]] = field(default_factory=dict)

    def add(self, row: Summary) -> None:
        self._codes.append(self._distinct_codes.setdefault(codes := row.codes, codes))
        self._tally.add(row.outcomes)
        self._lines.append(row.source.line or -row.source.number)
        if not self._files or self._files[-1][1] != row.source.file:
            self._files.append((row.number, row.source.file))
        if row.error:
            self._sums["bad_lines"] += 1
            self._tokens.append(-1)
            self._trained.append(-1)
            self._hashes.append(-row.number)
            return
        self.shapes[row.shape] += 1
        self.has_conversations |= row.is_chat
        self.reply_ending = self.reply_ending or list(row.reply_ending)
        self.has_media |= row.has_media
        if row.shape == "embedding":
            for part, length in zip(row.parts, row.lengths, strict=True):
                self.texts[part.partition("[")[0], self._is_cut(length)] += 1
        self.unused_columns |= row.unused
        self.unread_columns.update(row.unread)
        self._count_tokens(row)
        if self.token_uses:
            self.token_uses.add(row)

    def place_of(self, number: int) -> Place:
        file = next(name for first, name in reversed(self._files) if first <= number)
        line = self._lines[number - 1]
        return Row(None, -line, max(line, 0) or None, file=file).place(number)

    def _is_cut(self, length: int) -> bool:
        return self.max_length is not None and length > self.max_length

    def _count_tokens(self, row: Summary) -> None:
        longest, trained = max(row.lengths), row.trained or ()
        for length in row.lengths:
            self.lengths[length] += 1
        self.row_lengths[longest] += 1
        self._tokens.append(sum(row.lengths))
        self._trained.append(-1 if row.trained is None else sum(trained))
        self._hashes.append(row.fingerprint)
        self._sums["cut_off"] += self._is_cut(longest)
        self._sums["no_trained_token"] += 0 in trained and row.shape != "prompt"
        self._sums["mask_unavailable"] += row.trained is None and row.shape not in ENCODER_SHAPES
        self._sums["trained_tokens"] += sum(trained)

    @property
    def unread_variables(self) -> list[str] | None:
        """For a rule. Where there are conversations, each has its own."""
        return None if self.has_conversations else list(self.setup.variables) or None

    @property
    def token_needs(self) -> list[Needs] | None:
        return (
            [self.token_uses.needs(self.tokenizer, self.reply_ending)] if self.token_uses else None
        )

    @property
    def tokenizer(self) -> Tokenizer:
        return self.setup.tokenizer

    @cached_property
    def duplicates(self) -> tuple[Ints, Ints]:
        """The index of each row that repeats an earlier one, and the index of that one."""
        _, firsts, groups = np.unique(self._hashes, return_index=True, return_inverse=True)
        repeats = np.flatnonzero(firsts[groups] != np.arange(len(groups)))
        return repeats, firsts[groups[repeats]]

    @property
    def max_length(self) -> int | None:
        return self.tokenizer.max_length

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

    @property
    def cut_shares(self) -> dict[str, float]:
        """For an embedding model's rows: the share of each column's texts that is cut off."""
        counts = {
            column: (self.texts[column, True], self.texts[column, False])
            for column, _ in self.texts
        }
        return {column: cut / (cut + whole) for column, (cut, whole) in counts.items()}

    def percentile(self, percent: int) -> int:
        """Of the rows' lengths."""
        sizes = sorted(self.row_lengths)
        running = np.cumsum([self.row_lengths[size] for size in sizes])
        return sizes[np.searchsorted(running, running[-1] * percent / 100)] if sizes else 0

    @cached_property
    def rows(self) -> "pd.DataFrame":
        """A bad row has no tokens, and a row whose mask is unavailable no trained tokens."""
        import pandas as pd

        tokens, trained = (
            pd.Series(np.array(column), dtype="Int64") for column in (self._tokens, self._trained)
        )
        codes = list(map(list, self._codes))
        for index in self.duplicates[0]:
            codes[index].append(duplicate_row.code)
        return pd.DataFrame(
            {
                "row": np.arange(1, len(self._codes) + 1),
                "tokens": tokens.mask(tokens < 0),
                "trained": trained.mask(trained < 0),
                "codes": codes,
            }
        )

    @cached_property
    def report(self) -> Report:
        size = plural(len(self._codes), "row")
        outcomes = self._tally.outcomes + run([*RULES, variable_unused, untrained_token], self)
        outcomes.counts += Counter({("note", duplicate_row.code): len(self.duplicates[0])})
        is_within = 0 < self._sums["cut_off"] <= self.max_cut * self.shapes.total()
        return Report(
            f"{size}{self.name and ' of '}{self.name}, with the tokenizer {self.tokenizer.name}",
            outcomes.without(self.ignored),
            details=list(self._details()),
            notices=list(self._notices()),
            advice=BEFORE_TRAINING,
            tolerated=["over-max-length"] * is_within,
        )

    @property
    def figures(self) -> dict[str, int]:
        """Those on faults are left out where they are 0."""
        totals = self.totals
        faults = {
            "cut off": totals["cut_off"],
            "with no trained token": totals["no_trained_token"],
            "with no loss mask": totals["mask_unavailable"],
            "bad rows": totals["bad_lines"],
        }
        sizes = {
            "rows": len(self._codes),
            "tokens": totals["tokens"],
            "trained": totals["trained_tokens"],
            "longest": totals["longest"],
        }
        return {**sizes, **{name: count for name, count in faults.items() if count}}

    def view(self) -> View:
        return View.of(self.report, figures=self.figures)

    def _details(self) -> Iterator[str]:
        yield self.setting
        if shares := [f"{share:.1%} of {column}" for column, share in self.cut_shares.items()]:
            yield f"Cut off: {listing(shares, 8)}."
        yield from [self.keeper.summary] if self.keeper else []

    def _notices(self) -> Iterator[str]:
        tokenizer, ending = self.tokenizer, self.reply_ending
        yield from tokenizer.kind_notices if "input_ids" in self.shapes else []
        if unread := listing(map(quote, sorted(self.unread_columns)), 8):
            yield (
                f"The rows also fit another shape, so {unread} went unread. If your trainer reads "
                "that, choose the columns."
            )
        if self.setup.template and not (self.has_conversations or "input_ids" in self.shapes):
            yield "The template was not used, as no row is a conversation."
        if ending and tokenizer.stop_ids and set(ending).isdisjoint(tokenizer.stop_ids):
            yield (
                f"Replies end with {quote(tokenizer.piece(ending[0]))}, on which this model's "
                "config does not stop. Check the checkpoint after training, for the edit."
            )

    @property
    def file_of_rows(self) -> "NDArray[np.int64]":
        """For each row, its file's index in `file_sizes`."""
        return np.repeat(np.arange(len(self.file_sizes)), [size for _, size in self.file_sizes])

    @property
    def setting(self) -> str:
        """What was taken for granted, in words."""
        shapes = listing(f"{name} ({count:,})" for name, count in self.shapes.most_common())
        source = self.tokenizer.max_length_source and f", the {self.tokenizer.max_length_source}"
        if not (source or self.tokenizer.is_max_length_given):
            source = ", the model's"
        limit = f"{self.max_length:,} tokens{source}" if self.max_length else "none"
        sentences = [
            f"Shape: {shapes if len(self.shapes) > 1 else self.shape or 'none'}.",
            f"Maximum length: {limit}.",
            self.setup.about_the_loss(set(self.shapes)),
        ]
        if self.unused_columns:
            sentences.append(f"Unused: {listing(map(quote, sorted(self.unused_columns)), 8)}.")
        return " ".join(filter(None, sentences))


def run_audit(
    setup: Setup,
    dataset: Dataset,
    on_row: Callable[[Summary], object] = lambda row: None,
    weights: Weights | None = None,
    keeper: KeptRows | None = None,
    workers: Workers | None = None,
    ignored: Collection[str] = (),
    max_cut: float = 0,
) -> Audit:
    """The one loop of the library, the commands and the page."""
    if names := dataset.tag_names(setup.columns):
        setup = replace(setup, tokenizer=setup.tokenizer.with_label_names(names))
    chosen = setup.columns
    setup, rows = with_a_known_shape(setup, iter(dataset.rows))
    if setup.columns != chosen:
        read = (f"{quote(name)} as the {role}" for role, name in setup.columns.items())
        dataset.notices.append(f"We read {listing(read)}. For another reading, choose the columns.")
    audit = Audit(
        setup, dataset.name, dataset.notices, keeper=keeper, ignored=ignored, max_cut=max_cut
    )
    audit.token_uses = TokenUses.watching(weights, setup.tokenizer) if weights else None
    suspects = audit.token_uses.suspects if audit.token_uses else frozenset()
    wanted = Wanted(suspects, keeper.form if keeper else None)
    for source, row in summaries(setup, rows, wanted, workers or Workers()):
        audit.add(row)
        if keeper:
            keeper.add(source, row)
        on_row(row)
    audit.file_sizes = dataset.sizes
    return audit


def audit_dataset(
    tok: Tokenizer,
    data: Any,
    *,
    template: str | None = None,
    max_length: int | None = None,
    encoding: str | None = None,
    loss: str = "replies",
    columns: Mapping[str, str] | None = None,
    keep: str | os.PathLike[str] | None = None,
    keep_as: str | None = None,
    split: str | None = None,
    subset: str | None = None,
    max_rows: int | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    ignore: Collection[str] = (),
    max_cut: float = 0,
    **variables: Any,
) -> Audit:
    """`data` is a path or a Hub ID, several, or an iterable of dicts such as a `datasets.Dataset`.

    `max_length` is the tokenizer's by default. `loss` may be "all", for every token of a
    conversation. The rows that raise no warning are written to `keep`: as they are, or with
    `keep_as` as "messages" or "ids". `columns` maps our names to the data's.
    `ignore` holds codes to leave out, and `max_cut` is the share of rows that may be cut off.
    The rows are spread over `jobs` processes, one by default, or over the workers of an `executor`.
    `variables` go to the template.
    """
    tok = as_tokenizer(tok)
    check_template_name(tok, template)
    setup = Setup(tok.with_max_length(max_length), template, variables, loss, columns or {})
    check_count(jobs, "jobs")
    check_type(executor, Executor | None, "executor", "Give one such as client.get_executor()")
    check_share(max_cut, "max_cut")
    ignore = known_codes(ignore)
    part = Part(split, subset, max_rows, None if keep else used_columns(setup.columns))
    dataset = dataset_of(data, encoding, part)
    with (
        writing([*dataset.paths, *paths_of(tok)]) as outputs,
        keeping(outputs, keep, keep_as, dataset, ignore) as keeper,
    ):
        return run_audit(
            setup,
            dataset,
            weights=weights_of(tok),
            keeper=keeper,
            workers=Workers(jobs, executor),
            ignored=ignore,
            max_cut=max_cut,
        )
