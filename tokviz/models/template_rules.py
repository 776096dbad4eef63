"""The rules for a model's chat template."""

from contextlib import suppress
from dataclasses import replace

from tokviz.chat import trials
from tokviz.chat.render import Chat, RefusedError, render
from tokviz.chat.sandbox.layout import Refusal
from tokviz.errors import TokvizError
from tokviz.examples.rules import masks, rendering
from tokviz.findings import Fault, Faults, NotChecked, RuleSet
from tokviz.findings.edits import Edit
from tokviz.inputs.conversations import Conversation
from tokviz.models.generation_tags import with_generation_tags
from tokviz.models.model import Model
from tokviz.models.rules import in_file
from tokviz.wording import listing, quote

RULES = RuleSet("model", "A model's template", "These come with the rules for a model.")

_TOKENIZER_CONFIG = "tokenizer_config.json"
_FIXES = {
    True: "Have the template write each such text as it is given: from a string, from each part "
    "of a list, or from a call.",
    False: "Leave that out of your data and requests, or correct the template.",
}


def _has_template(model: Model) -> object:
    return model.tokenizer.chat_templates


def _in_template(model: Model, problem: str, fix: str = "", *, is_note: bool = False) -> Fault:
    return in_file(model.template_file, "chat_template", problem, fix, is_note=is_note)


@RULES.rule(
    "templates-differ",
    only_if=lambda model: model.checkpoint.files and _has_template(model),
    headline="Two files hold different templates",
    note_if="both give the same prompts for the conversations tried",
    cause="transformers takes `chat_template.jinja`, and other programs read the template in "
    "`tokenizer_config.json`, `chat_template.json` or `processor_config.json`.",
    fix="Keep one template.",
)
def templates_differ(model: Model) -> Faults:
    checkpoint, used = model.checkpoint, model.tokenizer.chat_templates.get("default")
    stale = checkpoint.template_setting.get("default")
    for file, template in {_TOKENIZER_CONFIG: stale, **checkpoint.processor_templates}.items():
        if not (used and template and template.split() != used.split()):
            continue
        is_same = False
        with suppress(TokvizError, NotChecked):
            theirs = trials.trials(model.tokenizer, template)
            is_same = trials.prompts(theirs) == trials.prompts(model.trials)
        problem = f"The tokenizer uses the template in {model.template_file}, and"
        if file == _TOKENIZER_CONFIG:
            problem += f" a program that reads {file} gets another."
            yield Fault.to_edit(
                problem, Edit(file, "chat_template", action="remove"), is_note=is_same
            )
        else:  # a processor fails on a file without its template, so that is never just removed
            choice = (
                "If the model was trained through the processor, copy that over the tokenizer's. "
                "Otherwise keep the tokenizer's."
            )
            edit = Edit(file, "chat_template", used, "copy", is_safe=False)
            yield Fault.to_edit(
                f"{problem} a processor uses the one in {file}.", edit, choice, is_note=is_same
            )


@RULES.rule(
    "template-broken",
    only_if=_has_template,
    headline="The template does not work",
    cause="It has a syntax error, fails on plain questions and replies or leaves one out, or has a "
    "header before each reply that its generation prompt does not write.",
    fix="Fix the template as the finding says.",
)
def template_broken(model: Model) -> Faults:
    model.check_can_encode()
    try:
        fault = _fault_of(model, model.exchange or trials.plain_exchange(model.tokenizer))
    except TokvizError as error:
        fault = _in_template(
            model, f"It fails on a plain question and its reply. {error.problem}", error.fix
        )
    if fault := fault or _crash(model):
        yield fault


def _crash(model: Model) -> Fault | None:
    """An error that the template does not raise on purpose."""
    several = [trial.result for trial in model.trials if trial.conversation == trials.SEVERAL_TURNS]
    refusals = [result for result in several if isinstance(result, Refusal)]
    if len(refusals) == len(several) and refusals[0].cause != "intent":
        return _in_template(
            model, f"It fails on several turns. {refusals[0].problem}", refusals[0].fix
        )
    for name in model.tokenizer.chat_templates.keys() - {"default"}:
        try:
            trials.plain_exchange(model.tokenizer, name)
        except TokvizError as error:  # it may need documents or tools, but it must compile
            if isinstance(error, RefusedError) and error.refusal.cause == "syntax":
                return _in_template(
                    model, f"In the template named {quote(name)}: {error.problem}", error.fix
                )
    return None


def _fault_of(model: Model, whole: Chat) -> Fault | None:
    spans = whole.spans
    if len({span.field for span in spans}) < len(whole.messages):
        return _in_template(
            model,
            "It leaves out the question or the reply.",
            "Write “{{ message.content }}” for each.",
        )
    question = replace(whole.request, conversation=Conversation(whole.messages[:1]))
    plain, prompted = (
        render(whole.tokenizer, replace(question, add_generation_prompt=is_prompted)).text
        for is_prompted in (False, True)
    )
    if not (whole.text.startswith(plain) and prompted.startswith(plain)):
        return None
    header, opening = whole.text[len(plain) : spans[-1].start], prompted[len(plain) :]
    fix = f"{{% if add_generation_prompt %}}{{{{ {header!r} }}}}{{% endif %}}"
    if header.strip() and not opening:
        problem = (
            f"add_generation_prompt adds nothing, so the model is never shown {quote(header)}, "
            "and may go on as the user."
        )
        return Fault.to_edit(problem, model.template_edit(fix, "append"))
    # Only the first lines, as a prompt may go on to open a reasoning block.
    ours, theirs = (text.strip().partition("\n")[0] for text in (opening, header))
    if (
        "\n" in opening.lstrip()
        and not (ours.startswith(theirs) or theirs.startswith(ours))
        and "think" not in ours
    ):
        return _in_template(
            model,
            f"The generation prompt is {quote(opening)}, but a reply starts with {quote(header)}.",
            f"Replace the generation prompt with “{fix}”.",
        )
    return None


@RULES.also(
    rendering.message_dropped,
    only_if=_has_template,
    headline="A message is left out or changed",
    note_if="it is a tool call, or a role or a form of content that the template was not written "
    "for",
    cause="Each role is tried, with content as a string and as parts, and tool calls as trainers "
    "and as servers hand them over. A text does not reach the prompt once, in order and as it was "
    "given.",
    fix="Write the content of every role, and put it through no filter but `trim`.",
)
def message_dropped(model: Model) -> Faults:
    said: set[str] = set()
    for is_usual, fix in _FIXES.items():
        by_form: dict[str, list[str]] = {}
        for delivery in model.deliveries:
            if delivery.is_usual == is_usual and (
                new := [loss for loss in delivery.losses if loss not in said]
            ):
                by_form.setdefault(delivery.form, []).extend(new)
                said.update(new)
        if sentences := [f"Given {form}, it {listing(lost, 3)}." for form, lost in by_form.items()]:
            yield _in_template(model, " ".join(sentences), fix, is_note=not is_usual)


@RULES.also(
    masks.prompt_trained,
    scope="setup",
    only_if=lambda model: model.checkpoint.files and model.generates and _has_template(model),
    headline="The template does not mark its replies",
    cause="It has no generation tags, which TRL's `assistant_only_loss=True` needs unless it knows "
    "the template. This is said only where tokviz can add them.",
    fix="To train it so, run `tokviz fix`, which adds them and changes no prompt. Ollama then "
    "needs a TEMPLATE in its Modelfile, as it no longer knows this one.",
)
def prompt_trained(model: Model) -> Faults:
    if model.exchange is None or model.exchange.layout.tagged is not None:
        return
    with suppress(TokvizError, NotChecked):
        if (tagged := with_generation_tags(model)) and (
            edit := model.template_edit(tagged, "copy")
        ).is_safe:
            problem = "It has no generation tags, so a trainer cannot train on the replies alone."
            yield _in_template(model, problem)._replace(edit=edit)
