"""The rules for examples, on some that are made up to try a model. Each fault gets its file."""

from dataclasses import replace
from functools import partial

from tokviz.chat import trials
from tokviz.chat.sandbox.traced import INDENTATION
from tokviz.core.published import has_two_engines
from tokviz.core.rules import engines_disagree, setting_ignored, text_changed
from tokviz.examples.from_messages import from_messages
from tokviz.examples.from_words import Words, from_words
from tokviz.examples.rules.content import (
    bos_missing,
    is_control,
    marker_not_a_token,
    python_repr,
    split_markers,
)
from tokviz.examples.rules.rendering import escaped_twice, prompt_opens_reasoning, text_injected
from tokviz.findings import Fault, Finding, NotChecked, Outcomes, Place, run
from tokviz.models.differences import first_difference, probes_for
from tokviz.models.gguf_edits import marking_edit
from tokviz.models.model import Model
from tokviz.sources.gguf.vocabulary import PREFIX

ON_THE_TEMPLATE = (escaped_twice, bos_missing, prompt_opens_reasoning, marker_not_a_token)


def on_the_tokenizer(model: Model) -> Outcomes:
    tokenizer, outcomes = model.tokenizer, run([setting_ignored], model)
    if has_two_engines(tokenizer):
        other = tokenizer.published.tokenizer if tokenizer.published else None
        found = other and first_difference(tokenizer, other, probes_for(tokenizer, other))
        outcomes += run(
            [engines_disagree], from_words(tokenizer, Words(found.text if found else ""))
        )
    return outcomes.changed(partial(_in_its_file, model))


def on_the_template(model: Model) -> Outcomes:
    if not model.tokenizer.chat_templates:
        return Outcomes()
    needs_a_bos = model.tokenizer.adds_bos and not model.checkpoint.gguf  # llama.cpp adds it itself
    rules = [rule for rule in ON_THE_TEMPLATE if needs_a_bos or rule is not bos_missing]
    try:
        outcomes = run(rules, from_messages(model.known_exchange))
        outcomes.findings += [
            found if delivery.is_usual else replace(found, level="note")
            for delivery in sorted(model.deliveries, key=lambda delivery: not delivery.is_usual)
            for found in run([escaped_twice], delivery).findings
            if found.scope == "setup"
        ][:1]
        outcomes += _on_each_trial(model)
    except NotChecked as reason:
        return Outcomes(skips=[(rule.code, str(reason)) for rule in rules])
    return outcomes.changed(partial(_in_its_file, model))


def _on_each_trial(model: Model) -> Outcomes:
    """What the template adds to a reply, or to its own text. Not everyone uses tools."""
    found: dict[str, Finding] = {}
    for chat in trials.rendered(model.tokenizer):
        is_usual = not chat.request.conversation.tools
        for finding in run(
            [python_repr, text_injected, text_changed], from_messages(chat)
        ).findings:
            if finding.code != text_injected.code or finding.place.key == INDENTATION:
                found.setdefault(
                    finding.code, finding if is_usual else replace(finding, level="note")
                )
    return Outcomes(list(found.values()))


def _in_its_file(model: Model, finding: Finding) -> Finding:
    place = Place.in_file(
        finding.place.file or model.template_file, finding.place.key or "chat_template"
    )
    if finding.code == bos_missing.code:
        edit = model.template_edit("{{ bos_token }}", "prepend", is_safe=False)
        fault = Fault.to_edit("", edit, "If the model was trained that way, leave it.")
    elif finding.code == marker_not_a_token.code:
        fault = _to_mark(model, place, is_safe=finding.level == "warning")
    elif finding.edit:
        fault = Fault.to_edit("", finding.edit)._replace(fix=finding.fix)
    else:
        fault = Fault("", place, finding.fix)
    return replace(
        finding,
        place=replace(fault.place, template_line=finding.place.template_line),
        fix=fault.fix,
        edit=fault.edit,
    )


def _to_mark(model: Model, template: Place, *, is_safe: bool) -> Fault:
    markers = split_markers(from_messages(model.known_exchange))
    if (gguf := model.checkpoint.gguf) is None:
        call = f"tokenizer.add_tokens({markers!r}, special_tokens=True)"
        fix = (
            f"Unless the model was trained that way, use its own template, or run “{call}” and "
            "resize the embeddings."
        )
        return Fault("", template, fix)
    if edit := marking_edit(model.tokenizer, {marker: is_control(marker) for marker in markers}):
        return Fault.to_edit("", replace(edit, is_safe=is_safe))
    fix = (
        "Mark them as special in the model's tokenizer, and convert it again, so that their type "
        "is CONTROL (3)."
    )
    return Fault("", Place.in_file(gguf.header.name, f"{PREFIX}token_type"), fix)
