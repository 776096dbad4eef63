"""The rules for a model's chat template."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from tokviz.chat import trials
from tokviz.chat.render import Chat, render
from tokviz.chat.sandbox.layout import Refusal
from tokviz.errors import TokvizError
from tokviz.examples.rules import content as content_rules
from tokviz.examples.rules import rendering as chat_rules
from tokviz.findings import Fault, NotChecked, RuleSet
from tokviz.findings.advice import split_off_fix
from tokviz.findings.edits import Edit
from tokviz.inputs.conversations import Conversation
from tokviz.models.gguf_edits import marking_edit
from tokviz.models.model import Model
from tokviz.models.rules import in_file, to_edit
from tokviz.sources.gguf.vocabulary import PREFIX
from tokviz.wording import listing, quote

RULES: RuleSet[Model] = RuleSet("A model's template", "These come with the rules for a model.")

_TOKENIZER_CONFIG = "tokenizer_config.json"
_FIXES = {
    True: "Have the template write each such text as it is given: from a string, "
    "from each part of a list, or from a call.",
    False: "It was not written for that, and gives no error. Leave that out of your requests.",
}


def _has_template(model: Model) -> object:
    return model.tokenizer.chat_templates


def _in_template(model: Model, message: str, *, is_note: bool = False) -> Fault:
    return in_file(model.template_file, "chat_template", message, is_note=is_note)


@RULES.rule(
    "templates-differ",
    only_if=lambda model: model.checkpoint.files and _has_template(model),
    headline="Two files hold different templates",
    note_if="both give the same prompts for the conversations tried",
    cause="transformers takes `chat_template.jinja`, and other programs read the template in "
    "`tokenizer_config.json`, `chat_template.json` or `processor_config.json`.",
    fix="Keep one template.",
)
def templates_differ(model: Model) -> Iterator[Fault]:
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
            yield to_edit(problem, Edit(file, "chat_template", action="remove"), is_note=is_same)
        else:  # a processor fails on a file without its template, so that is never just removed
            problem += (
                f" a processor uses the one in {file}. If the model was trained through the "
                "processor, copy that over the tokenizer's. Otherwise keep the tokenizer's."
            )
            edit = Edit(file, "chat_template", used, "copy", is_safe=False)
            yield to_edit(problem, edit, is_note=is_same)


@RULES.rule(
    "template-broken",
    only_if=_has_template,
    headline="The template does not work",
    cause="It has a syntax error, fails on plain questions and replies or leaves one out, or has a "
    "header before each reply that its generation prompt does not write.",
    fix="Fix the template as the finding says.",
)
def template_broken(model: Model) -> Iterator[Fault]:
    model.check_can_encode()
    try:
        fault = _fault_of(model, model.exchange or trials.plain_exchange(model.tokenizer))
    except TokvizError as error:
        fault = _in_template(model, f"It fails on a plain question and its reply. {error}")
    if fault:
        yield fault
    elif message := _crash(model):
        yield _in_template(model, message)


def _crash(model: Model) -> str | None:
    """An error that the template does not raise on purpose."""
    several = [each.result for each in model.trials if each.conversation == trials.SEVERAL_TURNS]
    errors = [each.message for each in several if isinstance(each, Refusal)]
    if len(errors) == len(several) and "refuses this conversation" not in errors[0]:
        return f"It fails on several turns. {errors[0]}"
    for name in model.tokenizer.chat_templates.keys() - {"default"}:
        try:
            trials.plain_exchange(model.tokenizer, name)
        except TokvizError as error:  # it may need documents or tools, but it must compile
            if "syntax error" in str(error):
                return f"In the template named {quote(name)}: {error}"
    return None


def _fault_of(model: Model, whole: Chat) -> Fault | None:
    spans = chat_rules.known_spans(whole)
    if len({span.field for span in spans}) < len(whole.messages):
        message = "It leaves out the question or the reply. Write “{{ message.content }}” for each."
        return _in_template(model, message)
    question = replace(whole.request, conversation=Conversation(whole.messages[:1]))
    plain, prompted = (
        render(whole.tokenizer, replace(question, add_generation_prompt=each)).text
        for each in (False, True)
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
        return to_edit(problem, model.template_edit(fix, "append"))
    # Only the first lines, as a prompt may go on to open a reasoning block.
    ours, theirs = (each.strip().partition("\n")[0] for each in (opening, header))
    if (
        "\n" in opening.lstrip()
        and not (ours.startswith(theirs) or theirs.startswith(ours))
        and "think" not in ours
    ):
        return _in_template(
            model,
            f"The generation prompt is {quote(opening)}, but a reply starts with {quote(header)}. "
            f"Replace the generation prompt with “{fix}”.",
        )
    return None


@RULES.reuse(
    chat_rules.message_dropped,
    only_if=_has_template,
    headline="A message is left out or changed",
    note_if="it is a role or a form of content that the template was not written for",
    cause="Each role is tried, with content as a string and as parts, and tool calls as trainers "
    "and as servers hand them over. A text does not reach the prompt as it was given.",
    fix="Write the content of every role, and put it through no filter but `trim`.",
)
def message_dropped(model: Model) -> Iterator[Fault]:
    said: set[str] = set()
    for is_usual, fix in _FIXES.items():
        by_form: dict[str, list[str]] = {}
        for each in model.deliveries:
            if each.is_usual == is_usual and (new := [x for x in each.losses if x not in said]):
                by_form.setdefault(each.form, []).extend(new)
                said.update(new)
        sentences = [f"Given {form}, it {listing(lost, 3)}." for form, lost in by_form.items()]
        if sentences:
            yield _in_template(model, " ".join([*sentences, fix]), is_note=not is_usual)


@RULES.reuse(content_rules.escaped_twice, only_if=_has_template, note_if="")
def escaped_twice(model: Model) -> Iterator[Fault]:
    prompts = (each.prompt for each in model.deliveries if each.is_usual)
    faults = (fault for prompt in prompts for fault in content_rules.double_escapes(prompt))
    if fault := next(faults, None):
        yield _in_template(model, fault.message)


@RULES.reuse(
    chat_rules.bos_missing,
    only_if=lambda m: (
        _has_template(m) and chat_rules.adds_bos(m.tokenizer) and not m.checkpoint.gguf
    ),
)
def bos_missing(model: Model) -> Iterator[Fault]:
    for fault in chat_rules.bos_missing.check(model.known_exchange):
        problem = f"{split_off_fix(fault.message)[0]} If the model was trained that way, leave it."
        yield to_edit(problem, model.template_edit("{{ bos_token }}", "prepend", is_safe=False))


@RULES.reuse(chat_rules.prompt_opens_reasoning, only_if=_has_template)
def prompt_opens_reasoning(model: Model) -> Iterator[Fault]:
    for fault in chat_rules.prompt_opens_reasoning.check(model.known_exchange):
        yield _in_template(model, fault.message)


@RULES.reuse(chat_rules.marker_not_a_token, only_if=_has_template)
def marker_not_a_token(model: Model) -> Iterator[Fault]:
    gguf, exchange = model.checkpoint.gguf, model.known_exchange
    for fault in chat_rules.marker_not_a_token.check(exchange):
        split = chat_rules.split_markers(exchange)
        pieces = len(model.tokenizer.backend.encode(split[:1])[0])
        problem = (
            f"The template writes {listing(map(quote, split))}, and the first takes {pieces} "
            "tokens."
        )
        if gguf and (
            edit := marking_edit(
                model.tokenizer, {each: chat_rules.is_control(each) for each in split}
            )
        ):
            yield to_edit(problem, replace(edit, is_safe=not fault.is_note), is_note=fault.is_note)
        elif gguf:
            fix = (
                "Mark them as special in the model's tokenizer, and convert it again, so that "
                "their type is CONTROL (3)."
            )
            yield in_file(
                gguf.header.name, f"{PREFIX}token_type", f"{problem} {fix}", is_note=fault.is_note
            )
        else:
            fix = (
                "Unless the model was trained that way, use its own template, or run "
                f"“tokenizer.add_tokens({split!r}, special_tokens=True)” and resize the embeddings."
            )
            yield _in_template(model, f"{problem} {fix}", is_note=fault.is_note)
