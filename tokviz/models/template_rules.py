"""The rules for a model's chat template."""

from collections.abc import Iterator

from tokviz.chat import rules as chat_rules
from tokviz.errors import TokvizError
from tokviz.findings import Fault, RuleSet
from tokviz.models.conversations import EXCHANGE, QUESTION, prompts, rendered
from tokviz.models.model import Model
from tokviz.models.rules import in_file
from tokviz.sources.gguf.vocabulary import PREFIX
from tokviz.wording import listing, quote

RULES: RuleSet[Model] = RuleSet("A model's template", "These come with the rules for a model.")


@RULES.rule(
    "templates-differ",
    headline="Two files hold different templates",
    note_if="both give the same prompts for the conversations tried",
    cause="transformers takes `chat_template.jinja`, and other programs read the template in "
    "`tokenizer_config.json` or `chat_template.json`.",
    fix="Keep one template.",
)
def templates_differ(model: Model) -> Iterator[Fault]:
    checkpoint, used = model.checkpoint, model.tokenizer.chat_templates.get("default")
    others = {
        "tokenizer_config.json": checkpoint.template_setting.get("default"),
        "chat_template.json": checkpoint.processor_template,
    }
    for file, template in others.items():
        if used and template and template.split() != used.split():
            message = (
                f"The tokenizer uses the template in {model.template_file}, and a program that "
                f"reads {file} gets another. Remove “chat_template” from {file}, or copy the "
                "right one there."
            )
            is_same = prompts(model.tokenizer, template) == prompts(model.tokenizer)
            yield in_file(file, "chat_template", message, is_note=is_same)


@RULES.rule(
    "template-broken",
    headline="The template does not work",
    cause="It cannot render a question and its reply, leaves one out, or has a header before each "
    "reply that its generation prompt does not write.",
    fix="Mend the template as the finding says.",
)
def template_broken(model: Model) -> Iterator[Fault]:
    if model.tokenizer.chat_templates and model.tokenizer.can_encode:
        try:
            message = _fault_of(model)
        except TokvizError as error:
            message = f"It fails on a plain question and its reply. {error}"
        if message:
            yield in_file(model.template_file, "chat_template", message)


def _fault_of(model: Model) -> str | None:
    whole = model.exchange or rendered(model.tokenizer, EXCHANGE)
    spans = whole.layout.spans
    if spans is not None and len({span.field for span in spans}) < len(EXCHANGE):
        return "It leaves out the question or the reply. Write “{{ message.content }}” for each."
    plain, prompted = (
        rendered(model.tokenizer, QUESTION, prompted=each).text for each in (False, True)
    )
    if spans and plain == prompted and whole.text.startswith(plain):
        header = whole.text[len(plain) : spans[-1].start]
        if header.strip():
            return (
                f"add_generation_prompt adds nothing, so the model is never shown {quote(header)}, "
                "and may go on as the user. End the template with "
                f"“{{% if add_generation_prompt %}}{{{{ {header!r} }}}}{{% endif %}}”."
            )
    return None


@RULES.reuse(chat_rules.marker_not_a_token)
def marker_not_a_token(model: Model) -> Iterator[Fault]:
    if model.exchange is None:
        return
    gguf = model.checkpoint.gguf
    for fault in chat_rules.marker_not_a_token.check(model.exchange):
        split = chat_rules.split_markers(model.exchange)
        pieces = len(model.tokenizer.backend.encode(split[:1])[0])
        problem = (
            f"The template writes {listing(map(quote, split))}, and the first takes {pieces} "
            "tokens."
        )
        if gguf:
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
            yield in_file(
                model.template_file, "chat_template", f"{problem} {fix}", is_note=fault.is_note
            )
