"""The rules for a dataset as a whole."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tokviz.core import rules as text_rules
from tokviz.findings import Fault, Place, RuleSet
from tokviz.wording import plural

if TYPE_CHECKING:
    from tokviz.datasets.audit import Audit

RULES: RuleSet["Audit"] = RuleSet(
    "Datasets",
    "An audit runs the rules for conversations on each row. The rules here take the place of "
    "theirs, and are reported once for the whole dataset.",
)


@RULES.reuse(
    text_rules.engines_disagree,
    level="note",
    cause="transformers and the published `tokenizer.json` tokenize some rows differently.",
)
def engines_disagree(audit: "Audit") -> Iterator[Fault]:
    if first := audit.first_disagreement:
        message = (
            "transformers and the published tokenizer.json give different IDs for "
            f"{plural(audit.disagreements, 'row')} of {audit.conversations:,}, first at line "
            f"{first.record.line:,}. Train and serve with the engine that the model was trained "
            "with."
        )
        yield Fault(message, "the dataset", Place(row=first.number, file="tokenizer.json"))
