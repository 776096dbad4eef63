"""The tokens in a server's reply, with their log-probabilities, in each server's own form."""

import codecs
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tokviz import settings
from tokviz.core.pieces import readable
from tokviz.core.view import NEVER, Alternative
from tokviz.errors import TokvizError
from tokviz.inputs.json_files import DEEPEST
from tokviz.inputs.printed import printed_values
from tokviz.wording import quote

_KEY_OF_A_REPLY = re.compile(
    r"""(?<!\w)(?:logprob|(?:top|token|prompt)_logprobs|completion_probabilities|finish_reason"""
    r"""|tokens_predicted|done_reason|system_fingerprint|stop_reason|output_tokens)['"]? ?[:=]"""
    r"""|['"]output_text['"]|"done": ?(?:true|false)|\{\s*"(?:error|choices)": ?(?:[{"]|\[\s*\{)"""
)
_WHAT_TO_ASK = (
    'Ask again with “"logprobs": true, "top_logprobs": 5”. For /v1/completions it is '
    '“"logprobs": 5”, for llama-server\'s /completion “"n_probs": 5”, and for /v1/responses '
    '“"include": ["message.output_text.logprobs"]”.'
)


class Entry(NamedTuple):
    data: bytes
    logprob: float | None
    alternatives: list[Alternative]
    id: int | None = None


@dataclass
class Choice:
    """One answer. In a stream, each event adds to it."""

    entries: list[Entry] = field(default_factory=list)
    prompt: list[Entry] = field(default_factory=list)
    reasoning: str = ""
    text: str = ""
    generated: int = 0
    """How many tokens the server says that it has."""
    notices: list[str] = field(default_factory=list)


def is_a_reply(text: str) -> bool:
    return _KEY_OF_A_REPLY.search(text) is not None


def choices_in(reply: object) -> list[Choice]:
    reply = reply.text if hasattr(reply, "status_code") and hasattr(reply, "text") else reply
    if isinstance(reply, bytes):
        reply = reply.decode(errors="replace")
    if isinstance(reply, str):
        settings.ID_TEXT.check(len(reply), "The reply", "Ask for fewer tokens or alternatives")
    events = list(_events(printed_values(reply) if isinstance(reply, str) else _plain(reply)))
    choices: dict[object, Choice] = {}
    try:
        for event in _without_repeats(events):
            for part in event.get("choices") or event.get("outputs") or [event]:
                _add(choices.setdefault(part.get("index") or 0, Choice()), event, part)
    except (AttributeError, ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise TokvizError(
            f"The reply is in no form that tokviz knows ({type(error).__name__}: {error}).",
            "Give it unchanged, as an OpenAI API, llama-server, vLLM or Ollama sent it.",
        ) from error
    if found := [choice for choice in choices.values() if choice.entries or choice.prompt]:
        return found
    if refusal := next(filter(None, (event.get("error") for event in events)), None):
        said = refusal.get("message", refusal) if isinstance(refusal, dict) else refusal
        raise TokvizError(f"The server refused: {quote(str(said), 300)}.", "Correct the request.")
    notices = [notice for choice in choices.values() for notice in choice.notices]
    raise TokvizError("The reply has no log-probabilities to show.", [*notices, _WHAT_TO_ASK][0])


def _plain(value: Any, depth: int = 0) -> Any:
    """A client's object, or its stream, as dicts and lists."""
    if isinstance(value, str | bytes | int | float | None) or depth > DEEPEST:
        return value
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if isinstance(value, Mapping):
        return {key: _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [_plain(item, depth + 1) for item in value]
    return _plain(getattr(value, "__dict__", None), depth + 1)


def _events(value: Any, depth: int = 0) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    elif isinstance(value, str | bytes) and depth == 1:  # a line of a stream
        line = value.decode(errors="replace") if isinstance(value, bytes) else value
        yield from _events(printed_values(line), depth + 1)
    elif isinstance(value, list) and depth < 3:
        for item in value:
            yield from _events(item, depth + 1)


def _without_repeats(events: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A stream of OpenAI's responses gives each token as a delta, and then the whole again."""
    if not any(str(event.get("type")).startswith("response.") for event in events):
        return events
    whole = events[-1].get("response") or {}
    if any(part.get("logprobs") for part in _output(whole)):
        return [whole]
    return [event for event in events if event.get("type") == "response.output_text.delta"]


def _output(response: dict[str, Any]) -> list[dict[str, Any]]:
    messages = [item for item in response.get("output") or [] if item.get("type") != "reasoning"]
    return [part for item in messages for part in item.get("content") or []]


def _add(choice: Choice, event: dict[str, Any], part: dict[str, Any]) -> None:
    for own in _output(part) or [part]:
        choice.entries += _entries(own, choice.notices)
        said = own.get("message") or own.get("delta") or own
        said = said if isinstance(said, dict) else {"text": said}
        choice.text += _first_text(said, "content", "text", "response", "refusal")
        choice.reasoning += _first_text(said, "thinking", "reasoning_content", "reasoning")
    choice.generated = int(event.get("tokens_predicted") or choice.generated)
    if "timings" in event and event is not part and not event["choices"][1:]:
        choice.generated = int(event["timings"].get("predicted_n") or 0)
    holder = part if part.get("prompt_logprobs") else event
    is_echoed = choice.entries and choice.entries[0].logprob is None
    if (steps := holder.get("prompt_logprobs")) and not is_echoed:
        ids = part.get("prompt_token_ids") or event.get("prompt_token_ids")
        if ids or all(len(step or []) < 2 for step in steps):
            choice.prompt = list(map(_of_a_step, steps, ids or [None] * len(steps)))
        else:
            choice.notices.append(
                "The prompt is left out. To tell its tokens from their alternatives, ask with "
                '“"return_token_ids": true”.'
            )


def _first_text(holder: dict[str, Any], *keys: str) -> str:
    return next((holder[key] for key in keys if holder.get(key) and type(holder[key]) is str), "")


def _entries(part: dict[str, Any], notices: list[str]) -> list[Entry]:
    given = part.get("completion_probabilities") or part.get("logprobs") or []
    if isinstance(given, dict) and given.get("tokens"):  # OpenAI's completions
        tops = given.get("top_logprobs") or [None] * len(given["tokens"])
        given = [
            {"token": token, "logprob": logprob, "top_logprobs": top}
            for token, logprob, top in zip(
                given["tokens"], given["token_logprobs"], tops, strict=True
            )
        ]
    elif isinstance(given, dict):
        given = given.get("content") or given.get("refusal") or []
    ids = part.get("token_ids") or []
    ids = ids if len(ids) == len(given) else [None] * len(given)
    if any("prob" in entry for entry in given):
        notices.append("These are the probabilities after sampling, and not the model's own.")
    return [
        _entry(entry, token_id) if "token" in entry else _of_a_step(entry, token_id)
        for entry, token_id in zip(given, ids, strict=True)
    ]


def _entry(given: dict[str, Any], token_id: int | None) -> Entry:
    top = given.get("top_logprobs") or given.get("top_probs") or []
    if isinstance(top, dict):
        top = [{"token": token, "logprob": logprob} for token, logprob in top.items()]
    others = [(readable(_bytes(other)), _logprob(other)) for other in top]
    known = [Alternative(token, logprob) for token, logprob in others if logprob is not None]
    ranked = sorted(known, key=lambda other: -other.logprob)
    return Entry(_bytes(given), _logprob(given), ranked, _id(given.get("id", token_id)))


def _of_a_step(step: dict[Any, Any] | None, token_id: int | None) -> Entry:
    """vLLM's map from IDs to candidates. A prompt's first token has none, and so no text."""
    if not step:
        return Entry(b"", None, [], _id(token_id))
    named = {
        int(key): {"token": candidate.get("decoded_token") or "", "logprob": candidate["logprob"]}
        for key, candidate in step.items()
    }
    (token_id,) = named if token_id is None else [token_id]
    return _entry(named[token_id] | {"top_logprobs": list(named.values())}, token_id)


def _id(value: Any) -> int | None:
    return None if value is None else int(value)


def _bytes(entry: dict[str, Any]) -> bytes:
    if data := entry.get("bytes"):
        return bytes(list(data))
    token: str = entry["token"]
    if re.fullmatch(r"bytes:(?:[ -\[\]-~]|\\x[0-9a-f]{2})+", token):  # OpenAI's, for a part
        return codecs.decode(token.removeprefix("bytes:"), "unicode_escape").encode("latin-1")
    return token.encode(errors="replace")


def _logprob(entry: dict[str, Any]) -> float | None:
    if "prob" in entry:
        return math.log(entry["prob"]) if entry["prob"] else NEVER
    value = entry["logprob"]
    return None if value is None or math.isnan(value) else min(max(float(value), NEVER), 0.0)
