"""The rules for two tokenizers."""

from dataclasses import replace
from typing import TYPE_CHECKING

from tokviz.chat.trials import prompts, trials
from tokviz.core.backends.rust import STAGES, RustBackend
from tokviz.core.backends.steps import steps_of
from tokviz.core.characters import code_points, shared_start
from tokviz.core.published import HOW_TO_AGREE, PUBLISHED, pipeline_key
from tokviz.errors import TokvizError
from tokviz.findings import Fault, Faults, NotChecked, Place, RuleSet
from tokviz.findings.edits import Edit
from tokviz.models.gguf_edits import edit_for
from tokviz.sources.engines import TRANSFORMERS
from tokviz.sources.gguf.pipeline import LLAMA_CPP
from tokviz.sources.gguf.vocabulary import ID_KEYS, PREFIX
from tokviz.wording import listing, plural, quote

if TYPE_CHECKING:
    from tokviz.models.diff import TokenizerDiff

RULES = RuleSet(
    "diff",
    "Two tokenizers",
    "These come from the Check a model page, `diff_tokenizers` and `tokviz diff`.",
)


@RULES.rule(
    "ids-differ",
    headline="The same text gets different IDs",
    cause="The two give different IDs for one of the texts tried, as loaded or as their "
    "`tokenizer.json` files are. Where their models differ, the texts are made from what differs.",
    fix="Use the tokenizer that the model was trained with.",
)
def ids_differ(diff: "TokenizerDiff") -> Faults:
    if diff.same_ids is None:
        raise NotChecked("Whether the IDs are the same: one of the two cannot tokenize here.")
    if found := diff.difference:
        a, b = (f"{name} ({engine})" for name, engine in zip(diff.names, diff.engines, strict=True))
        edit = edit_for(found, *diff.compared) if diff.is_conversion else None
        problem = (
            f"For {quote(found.text, 80)}, {a} gives {found.a[:12]} and {b} gives {found.b[:12]}. "
            f"The cause is in the {found.stage}."
        )
        place = Place(f"the {found.stage}", key=pipeline_key(found.stage))
        yield Fault(problem, place, edit.sentence if edit else _which_to_use(diff), edit=edit)
    # A GGUF writes the same model with other tables, so there only the IDs can tell.
    elif LLAMA_CPP not in diff.engines and (parts := diff.attempt.model_parts):
        yield NotChecked(
            f"The IDs of other texts: the {listing(parts)} are not the same, though no "
            "difference shows on any token's own text. Try a text of your own."
        )


def _from_a(diff: "TokenizerDiff", key: str, value: object) -> Edit | None:
    """Where B is a GGUF, and A the checkpoint that it was converted from."""
    if value is None or not (diff.b.gguf_file and diff.is_conversion):
        return None
    return Edit(diff.b.gguf_file, key, value)


def _which_to_use(diff: "TokenizerDiff") -> str:
    has_two_engines = any(side.published for side in diff.compared)
    if has_two_engines and set(diff.engines) == {TRANSFORMERS, LLAMA_CPP}:
        return (
            "The GGUF equals tokenizer.json, which transformers runs differently. "
            f"{HOW_TO_AGREE} Then compare with the tokenizer that the run saved."
        )
    if (
        PUBLISHED in diff.engines
        and diff.compared != (diff.a, diff.b)
        and LLAMA_CPP not in diff.engines
    ):
        return (
            "In transformers the two agree, so this matters where a server runs tokenizer.json. "
            "Serve the file that gives the IDs of training: the one that transformers saved."
        )
    return (
        "Use the one that the model was trained with: load it, and call its save_pretrained on the "
        "other's folder. A GGUF must then be converted again."
    )


@RULES.rule(
    "tokens-moved",
    headline="Tokens have moved or are gone",
    cause="A token of the first tokenizer has another ID in the second, or none.",
    fix="Start again from the first, and only add tokens at its end.",
)
def tokens_moved(diff: "TokenizerDiff") -> Faults:
    _, removed, moved = diff.changes
    sentences = []
    if moved:
        named = listing(f"{quote(token)} from {a} to {b}" for token, a, b in moved[:4])
        sentences.append(f"{plural(len(moved), 'token')} moved, such as {named}.")
    if removed:
        named = listing(quote(token) for token, *_ in removed[:4])
        sentences.append(
            f"{diff.names[1].capitalize()} lacks {plural(len(removed), 'token')}, such as {named}."
        )
    if sentences:
        problem = f"{' '.join(sentences)} Weights for one do not fit the other."
        yield Fault(
            problem,
            Place("the vocabulary"),
            f"Start again from {diff.names[0]}, and only add tokens at its end.",
        )


@RULES.rule(
    "tokens-added",
    level="note",
    headline="Tokens were added",
    cause="The second tokenizer has tokens that the first lacks.",
    fix="Give each a trained embedding.",
)
def tokens_added(diff: "TokenizerDiff") -> Faults:
    if added := diff.changes.added:
        named = listing(f"{quote(token)} ({at})" for token, _, at in added[:4])
        problem = (
            f"{diff.names[1].capitalize()} adds {plural(len(added), 'token')}, such as {named}."
        )
        yield Fault(problem, Place("the vocabulary"))


@RULES.rule(
    "special-tokens-differ",
    headline="A special token has changed",
    note_if="only one of the two has that role, or it is the pad token",
    cause="BOS, EOS or another role is a different token or ID in the two.",
    fix="If that is meant, give the model's configs the new ID too.",
)
def special_tokens_differ(diff: "TokenizerDiff") -> Faults:
    a, b = diff.a, diff.b
    for role in dict.fromkeys([*a.role_ids, *b.role_ids]):
        ours, theirs = (
            f"{quote(side.roles[role])} ({side.role_ids[role]})" if role in side.role_ids else None
            for side in (a, b)
        )
        is_one_sided = None in (ours, theirs)
        # A GGUF has keys for only some roles, and defaults for others.
        if ours != theirs and not (is_one_sided and LLAMA_CPP in diff.engines):
            problem = (
                f"It is {ours or 'not set'} in {diff.names[0]} and {theirs or 'not set'} in "
                f"{diff.names[1]}."
            )
            key = ID_KEYS.get(role.removesuffix("_token"))
            edit = _from_a(diff, f"{PREFIX}{key}", a.role_ids.get(role)) if key else None
            fix = f"Unless that is meant, undo it. {edit.sentence}" if edit else ""
            yield Fault(
                problem, Place(role, key=role), fix, is_one_sided or role == "pad_token", edit=edit
            )


@RULES.rule(
    "prompts-differ",
    only_if=lambda diff: diff.a.chat_templates or diff.b.chat_templates,
    headline="The same conversation gets different prompts",
    note_if="only one has a template, or they differ in other conversations than those tried",
    cause="The two templates render it differently.",
    fix="Serve with the template that the model was trained with.",
)
def prompts_differ(diff: "TokenizerDiff") -> Faults:
    a, b, place = diff.a, diff.b, Place("the template", key="chat_template")
    first, second = diff.names
    edit = _from_a(diff, "tokenizer.chat_template", a.chat_templates.get("default"))
    edit = replace(edit, action="copy") if edit and a.chat_templates != b.chat_templates else None
    if bool(a.chat_templates) != bool(b.chat_templates):
        yield Fault(
            f"Only {first if a.chat_templates else second} has a chat template.",
            place,
            is_note=True,
            edit=edit,
        )
        if a.chat_templates:
            raise NotChecked(
                f"The prompts that {second} is served with: it has no template. Give it that of "
                f"{first}."
            )
        return
    if a.chat_templates == b.chat_templates and a.roles == b.roles:
        return
    try:
        in_a, in_b = prompts(trials(a)), prompts(trials(b))
    except TokvizError as error:
        raise NotChecked(f"Whether the prompts are the same: {error}") from error
    if not any([*in_a, *in_b]):
        raise NotChecked("Whether the prompts are the same: neither template renders one.")
    for ours, theirs in zip(in_a, in_b, strict=True):
        if ours != theirs:
            start = max(shared_start(code_points(ours or ""), code_points(theirs or "")) - 12, 0)
            said = [
                f"writes {quote(prompt[start:], 60)}" if prompt is not None else "refuses"
                for prompt in (ours, theirs)
            ]
            yield Fault(f"Where {first} {said[0]}, {second} {said[1]}.", place, edit=edit)
            return
    if a.chat_templates != b.chat_templates:
        yield Fault(
            "The templates differ, but not in the prompts tried.",
            place,
            "Try one with your tools.",
            True,
        )


@RULES.rule(
    "stages-differ",
    only_if=lambda diff: (
        LLAMA_CPP not in diff.engines
        and all(isinstance(side.backend, RustBackend) for side in diff.compared)
    ),
    level="note",
    headline="The pipelines are built differently",
    cause="The normalizer, pre-tokenizer, model, post-processor or decoder has other settings.",
    fix="Try a text of your own, in case the built-in ones miss the difference.",
)
def stages_differ(diff: "TokenizerDiff") -> Faults:
    a, b = (side.rust("be compared") for side in diff.compared)
    parts = [part for part in diff.attempt.model_parts if part in ("merges", "scores", "options")]
    sentences = [f"The model has other {listing(parts)}."] if parts else []
    for stage in STAGES:
        ours, theirs = (steps_of(getattr(side.pipeline, stage)) for side in (a, b))
        if ours != theirs:
            old, new = (
                listing(step["type"] for step in steps) or "none" for steps in (ours, theirs)
            )
            change = (
                "has other settings"
                if old == new
                else f"is {old} in {diff.names[0]} and {new} in {diff.names[1]}"
            )
            sentences.append(f"The {stage.replace('_', '-')} {change}.")
    if sentences:
        yield Fault(" ".join(sentences), Place("the pipeline"))
