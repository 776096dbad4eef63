"""The rules for a dataset as a whole."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tokviz.chat import stops
from tokviz.core import published
from tokviz.core import rules as text_rules
from tokviz.examples.rules import rendering as chat_rules
from tokviz.examples.shapes.trl import CONVERSIONS
from tokviz.findings import Fault, NotChecked, Place, RuleSet
from tokviz.models.weight_rules import untrained_token as in_a_model
from tokviz.weights import untrained
from tokviz.wording import plural

if TYPE_CHECKING:
    from tokviz.checks.audit.audit import Audit

RULES: RuleSet["Audit"] = RuleSet("A whole dataset", "These come with the rules for its rows.")


@RULES.rule(
    "bad-row",
    headline="A row cannot be used",
    cause="It is not valid JSON, has no known shape, is over a limit, or the template refuses it.",
    fix="Fix it as the finding says, or remove it.",
)
def bad_row(audit: "Audit") -> Iterator[Fault]:
    return (Fault(message, where, Place(row=number)) for number, where, message in audit.errors)


@RULES.rule(
    "data-converted",
    level="note",
    headline="The data was converted",
    cause="ShareGPT or Alpaca rows were turned into messages, or a file was read by a guess.",
    fix="Have your trainer convert or read them the same way.",
)
def data_converted(audit: "Audit") -> Iterator[Fault]:
    messages = [*(CONVERSIONS[name] for name in sorted(audit.conversions)), *audit.reading_notices]
    return (Fault(message, "the dataset") for message in messages)


@RULES.rule(
    "duplicate-row",
    level="note",
    headline="Some rows are repeated",
    cause="A row has the same IDs as an earlier one, within the maximum length.",
    fix="Remove the repeats, unless they are meant to weigh more.",
)
def duplicate_row(audit: "Audit") -> Iterator[Fault]:
    if len(repeats := audit.duplicates[0]):
        number, earlier = (int(each[0]) + 1 for each in audit.duplicates)
        verb = "has" if len(repeats) == 1 else "have"
        message = (
            f"{plural(len(repeats), 'row')} {verb} the same IDs as an earlier one, within the "
            f"maximum length: row {number:,} repeats row {earlier:,}. Remove the repeats, unless "
            "they are meant to weigh more."
        )
        yield Fault(message, f"row {number:,}", Place(row=number))


@RULES.reuse(
    chat_rules.variable_unused,
    only_if=lambda audit: audit.setup.variables and not audit.has_conversations,
    cause="Variables were given, and no row is a conversation.",
)
def variable_unused(audit: "Audit") -> Iterator[Fault]:
    return chat_rules.unused_variables(audit.setup.variables)


@RULES.reuse(
    text_rules.engines_disagree,
    only_if=lambda audit: (
        published.has_two_engines(audit.tokenizer) and set(audit.shapes) - {"input_ids"}
    ),
    note_if="they agree on plain sentences",
    cause="transformers and the published `tokenizer.json` tokenize some rows differently.",
)
def engines_disagree(audit: "Audit") -> Iterator[Fault]:
    if published.other_engine(audit.tokenizer) and audit.first_disagreement:
        (number, where), count = audit.first_disagreement, audit.disagreements
        plain = published.plain_disagreement(audit.tokenizer)
        fix = plain or published.HOW_TO_AGREE
        message = (
            "transformers and the published tokenizer.json give different IDs for "
            f"{plural(count, 'row')} of {audit.shapes.total():,}, first at {where}. {fix}"
        )
        yield Fault(message, "the dataset", Place(row=number, file="tokenizer.json"), not plain)


@RULES.reuse(
    in_a_model,
    only_if=lambda audit: audit.token_uses,
    note_if="the model only reads it and can learn to, or it has no row yet",
    cause="A row uses a token whose embedding is almost zero, has near twins or is still the mean "
    "of all rows. It is not checked unless the model's weights are on this disk.",
)
def untrained_token(audit: "Audit") -> Iterator[Fault]:
    uses, tokenizer = audit.token_uses, audit.tokenizer
    if not (uses and uses.embeddings):
        raise NotChecked(f"Whether the rows' tokens were trained: {uses and uses.problem}.")
    ends = [use.id for use in uses.first if stops.is_stop(tokenizer, use.id)]
    ends = list(dict.fromkeys([*audit.reply_ending, *ends, *tokenizer.stop_ids]))
    # The user may be about to resize the model, which the files cannot show.
    rows = len(uses.embeddings.input)
    weighed = [use._replace(is_certain=use.id < rows) for use in uses.first]
    for group in untrained.by_harm(
        untrained.untrained(uses.embeddings, tokenizer, weighed, stops=ends)
    ):
        ids = {each.id for each in group}
        number, where = min(place for use, place in uses.first.items() if use.id in ids)
        message = (
            f"{untrained.what_happens(tokenizer, group, ends)} The first use is at {where}. "
            f"{untrained.how_to_train(uses.weights)}"
        )
        yield Fault(message, "the dataset", Place(row=number), not group[0].is_harmful)
