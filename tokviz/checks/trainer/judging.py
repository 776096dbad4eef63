"""Which faults of rows end a run: those that more rows have than the tolerance allows."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from tokviz.checks.trainer.reading import Reading
from tokviz.checks.trainer.rows import TrainerRow, kept_ids
from tokviz.checks.trainer.rules import TOKENIZE_AGAIN, outcomes_of, row_changed, truncated
from tokviz.core.canonical import departures
from tokviz.core.rules import not_canonical
from tokviz.examples.from_ids import FromIds
from tokviz.examples.labels import Task
from tokviz.findings import Finding, Outcomes, Place
from tokviz.findings.report import Kind, Tally
from tokviz.wording import quote

_MOST, _NEARLY_ALL = 0.5, 0.95
_FEWEST_SEEN = 3
"""In a sample, fewer rows with a fault may be chance."""
_FOREIGN = 0.005
"""Departures inside words, for each token. Seven pairs of tokenizers gave 0.006 to 0.04."""
_OF_THE_CODE = ("labels-shifted", "padding-trained", "mask-misplaced", "double-bos")


@dataclass
class Counted:
    """The findings of one dataset's rows, and how many of all its rows have each kind."""

    reading: Reading
    tally: Tally = field(default_factory=Tally)
    rows: dict[Kind, float] = field(default_factory=lambda: defaultdict(float))
    size: float = 0

    def add(self, row: TrainerRow) -> None:
        self.tally.add(outcomes := outcomes_of(row))
        self.size += row.weight * _texts_in(row)
        for kind in {finding.kind for finding in outcomes.findings}:
            self.rows[kind] += row.weight

    def share(self, kind: Kind) -> float:
        return self.rows[kind] / self.size

    def is_common(self, kind: Kind) -> bool:
        return self.tally.counts[kind] > _MOST * self.tally.rows and self.share(kind) > 0.1 * _MOST

    def count_of(self, kind: Kind) -> str:
        about = "about " * any(row.weight != 1 for row in self.reading.rows)
        return (
            f"That holds for {about}{self.rows[kind]:,.0f} of {self.size:,.0f} rows "
            f"({self.share(kind):.1%})."
        )


def _texts_in(row: TrainerRow) -> int:
    """A block of a stream holds several."""
    eos = row.tokenizer.role_ids.get("eos_token", -1)
    return max([1, *(kept_ids(example).count(eos) for example in row.examples if example.blocks)])


def judged(
    readings: list[Reading], tolerance: float, fatal: Collection[str]
) -> tuple[Outcomes, set[str]]:
    """The outcomes, and the codes that are tolerated. Those that are `fatal` crash on one row.

    The first reading is the training set's. In a smaller set the same share may be chance.
    """
    outcomes, few = Outcomes(), set[str]()
    for reading in readings:
        counted, is_training = Counted(reading), reading is readings[0]
        for row in reading.rows:
            counted.add(row)
        own, said = _by_their_cause(counted), {finding.kind for finding in outcomes.findings}
        has_failed = any(level == "warning" for level, _ in said)
        outcomes += Outcomes(checked=own.checked, skips=own.skips if is_training else [])
        for finding in own.findings:
            is_fatal = finding.level == "warning" and finding.code in fatal
            fails = is_fatal or _fails(counted, finding, tolerance, is_training)
            # The first batches are rows of the training set, and only the sampler is new in them.
            is_new = is_training or not reading.is_by_the_seed or (fails and not has_failed)
            shown = _as_counted(counted, finding, fails)
            if is_new and said.isdisjoint([shown.kind, ("warning", finding.code)]):
                outcomes.findings.append(shown)
                said.update([] if fails else [shown.kind])
                few.update([finding.code] if finding.level == "warning" and not fails else [])
    return outcomes, few - {found.code for found in outcomes.findings if found.level == "warning"}


def _fails(counted: Counted, finding: Finding, tolerance: float, is_training: bool) -> bool:
    kind, reading = finding.kind, counted.reading
    if finding.code == truncated.code:
        return is_training and _loses_most_inputs(reading) and counted.share(kind) > tolerance
    if finding.level == "note" or finding.scope == "setup":
        return finding.level == "warning"
    is_of_the_code = finding.scope == "batch" or finding.code in _OF_THE_CODE
    if counted.is_common(kind) and is_of_the_code:
        return True
    if not is_training:
        allowed = tolerance and max(tolerance, _MOST)
        return not reading.is_by_the_seed and counted.share(kind) > allowed
    is_sure = reading.is_whole or not tolerance or counted.tally.counts[kind] >= _FEWEST_SEEN
    return is_sure and counted.share(kind) > tolerance


def _loses_most_inputs(reading: Reading) -> bool:
    """Classifiers and summarizers are usually trained on some inputs that are truncated."""
    cut = (
        row.weight
        for row in reading.rows
        for example in row.cut[:1]
        if example.task != Task.TARGET
        and len(example.unpadded) < (example.tokenizer.max_length or 512)
    )
    return sum(cut) >= _NEARLY_ALL * sum(row.weight for row in reading.rows)


def _as_counted(counted: Counted, finding: Finding, fails: bool) -> Finding:
    count = "" if finding.scope == "setup" else counted.count_of(finding.kind)
    problem = f"{finding.problem} {count}".rstrip()
    return replace(finding, level="warning" if fails else "note", problem=problem)


def _by_their_cause(counted: Counted) -> Outcomes:
    """IDs that another tokenizer made break every rule, and only their cause is of use."""
    outcomes, examples = counted.tally.outcomes, counted.reading.examples[:200]
    if all(finding.code != not_canonical.code for finding in outcomes.findings):
        return outcomes
    inside_words = sum(map(_departures_inside_words, examples))
    if inside_words < max(_FOREIGN * sum(len(own.unpadded) for own in examples), _FEWEST_SEEN):
        return outcomes
    problem = (
        f"Its IDs read {quote(examples[0].text, 60)}, and are not what this tokenizer gives for "
        "that text. Another tokenizer made them."
    )
    place = Place(counted.reading.rows[0].where, key="input_ids")
    cause = Finding(
        row_changed.code, "warning", row_changed.headline, problem, TOKENIZE_AGAIN, place, "setup"
    )
    return replace(outcomes, findings=[cause])


def _departures_inside_words(example: FromIds) -> int:
    """A text that is tokenized in parts departs only where they meet, as before a reply."""
    trained, token_bytes = example.trained, example.tokenizer.token_bytes
    return sum(
        b"".join(token_bytes(example.ids[part])).strip().isalpha()
        and (trained is None or len(set(trained[part].tolist())) == 1)
        for departure in departures(example.tokens, example.edges)
        for part in departure.parts
    )
