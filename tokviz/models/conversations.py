"""Ordinary conversations to try a template on."""

from contextlib import suppress

from tokviz.chat.pool import RunawayError
from tokviz.chat.render import Chat, Request, render
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.inputs.conversations import Conversation, Message

QUESTION = [{"role": "user", "content": "When is low tide?"}]
EXCHANGE = [*QUESTION, {"role": "assistant", "content": "At six."}]
WITH_SYSTEM = [{"role": "system", "content": "Answer briefly."}, *EXCHANGE, *QUESTION]


def rendered(
    tokenizer: Tokenizer,
    messages: list[Message],
    template: str | None = None,
    *,
    prompted: bool = False,
) -> Chat:
    """With content as strings, or as parts for a template that takes only those."""
    named = tokenizer.chat_templates
    template = template or (None if "default" in named else next(iter(named), None))
    parts = [each | {"content": [{"type": "text", "text": each["content"]}]} for each in messages]

    def attempt(form: list[Message]) -> Chat:
        return render(tokenizer, Request(Conversation(form), template, prompted))

    try:
        chat = attempt(messages)
    except RunawayError:
        raise
    except TokvizError as error:
        try:
            return attempt(parts)
        except TokvizError:
            raise error from None
    if chat.layout.spans == []:
        with suppress(TokvizError):
            return attempt(parts)
    return chat


def prompts(tokenizer: Tokenizer, template: str | None = None) -> list[str | None]:
    """What a template makes of each conversation. None stands for a refusal."""
    found: list[str | None] = []
    for messages, prompted in ((QUESTION, True), (EXCHANGE, False), (WITH_SYSTEM, True)):
        try:
            found.append(rendered(tokenizer, messages, template, prompted=prompted).text)
        except TokvizError:
            found.append(None)
    return found
