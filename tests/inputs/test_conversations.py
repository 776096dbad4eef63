import io
import json

import pytest

from tokviz import TokvizError
from tokviz.inputs import json_records
from tokviz.inputs.conversations import conversation_of, parse_conversation, read_conversations

MESSAGES = [
    {"role": "user", "content": 'bird "[é'},
    {"role": "assistant", "content": "a\u2028}, \\"},
]


def records(text, encoding="utf-8"):
    return list(read_conversations(io.BytesIO(text.encode(encoding)), "data")[0])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("chunk", [7, 2**16])
@pytest.mark.parametrize(
    ("text", "count"),
    [
        (json.dumps(MESSAGES), 1),
        (json.dumps(MESSAGES, indent=2), 1),
        (json.dumps({"messages": MESSAGES}, indent=2), 1),
        (json.dumps([MESSAGES] * 3), 3),
        (json.dumps([{"messages": MESSAGES}] * 3, indent=1).replace("\n", "\r\n"), 3),
        ((json.dumps({"messages": MESSAGES}, ensure_ascii=False) + "\r\n\r\n") * 3, 3),
        ("\n".join([json.dumps(MESSAGES)] * 3), 3),
        ("\n".join([json.dumps({"messages": MESSAGES}, indent=2)] * 2), 2),
        (f"```json\n{json.dumps([MESSAGES] * 2)}\n```\n", 2),
    ],
    ids=range(9),
)
def test_every_layout_of_a_file(text, count, encoding, chunk, monkeypatch):
    monkeypatch.setattr(json_records, "_CHUNK", chunk)
    assert [parse_conversation(each.text).messages for each in records(text, encoding)] == [
        MESSAGES
    ] * count


def test_an_openai_request():
    body = {
        "model": "m",
        "messages": MESSAGES,
        "tools": [{}],
        "enable_thinking": False,
        "chat_template_kwargs": {"x": 1},
    }
    found = conversation_of(body)
    assert (found.tools, found.variables, found.unused) == (
        [{}],
        {"enable_thinking": False, "x": 1},
        {"model": "m"},
    )
    assert parse_conversation(found.to_json()) == found


def test_sharegpt():
    turns = [("human", "a"), ("function_call", '{"name": "f"}'), ("observation", "b"), ("gpt", "c")]
    found = conversation_of(
        {"system": "s", "tools": "[]", "conversations": [{"from": f, "value": v} for f, v in turns]}
    )
    assert [each["role"] for each in found.messages] == [
        "system",
        "user",
        "assistant",
        "tool",
        "assistant",
    ]
    assert found.messages[2]["tool_calls"] == [{"type": "function", "function": {"name": "f"}}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[\n{'role'}]", "line 2, column 2"),
        ("{}", "no messages"),
        ('[{"content": "a"}]', "Message 1 has no role"),
        ('[{"role": "user", "content": 5}]', "not text"),
        ('[{"role": "user", "content": "\\ud800"}]', "half of a character"),
        ("[" * 40 + "]" * 40, "nested over 32"),
        ("[" * 100_000, "nested over 32"),
        (json.dumps(MESSAGES * 5001), "limit of 10,000 messages"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(text, message):
    with pytest.raises(TokvizError, match=message):
        parse_conversation(text)
