import io
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import GPT2, load
from tokviz import TokvizError
from tokviz.chat.dataset import Audit, audit_rows
from tokviz.inputs import json_files
from tokviz.inputs.conversations import conversation_of, parse_conversation, read_conversations

MESSAGES = [
    {"role": "user", "content": 'bird "[é'},
    {"role": "assistant", "content": "a\u2028}, \\"},
]
TAGGED = (
    "{% for m in messages %}{% if m.role == 'assistant' %}{% generation %}{{ m.content }}"
    "{% endgeneration %}{% else %}[{{ m.content }}]{% endif %}{% endfor %}"
)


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
    monkeypatch.setattr(json_files, "_CHUNK", chunk)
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
        (json.dumps(MESSAGES * 501), "limit of 1,000 messages"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(text, message):
    with pytest.raises(TokvizError, match=message):
        parse_conversation(text)


words = st.sampled_from(
    [
        "messages",
        "role",
        "content",
        "from",
        "value",
        "user",
        "assistant",
        "function_call",
        "tools",
        "tool_calls",
        "function",
        "name",
        "arguments",
        "text",
        "type",
        "system",
    ]
)
values = st.recursive(
    st.none() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=8,
)
turns = st.fixed_dictionaries(
    {"role": words}, optional=dict.fromkeys(["content", "tool_calls", "thinking"], values)
)


@given((values | st.lists(turns, max_size=3)).map(json.dumps) | st.text('[]{}",:\\\n a'))
def test_any_file_gives_rows_or_a_message(text):
    with suppress(TokvizError):
        found = records(text)
        assert [row.record for row in audit_rows(load("demo"), found)] == found


def test_the_audit_counts_and_goes_on_past_bad_lines():
    def line(question):
        turns = [("user", question), ("assistant", "One small grey tern flew past")]
        return json.dumps({"messages": [{"role": role, "content": text} for role, text in turns]})

    text = "\n".join([line("bird"), "", "{oops", line("a b c d e f"), '{"messages": []}'])
    rows = list(audit_rows(load(GPT2).with_max_length(6), records(text), template=TAGGED))
    assert [(row.record.line, bool(row.error), row.trained) for row in rows] == [
        (1, False, 3),
        (3, True, None),
        (4, False, 0),
        (5, True, None),
    ]
    audit = Audit()
    for row in rows:
        audit.add(row)
    assert (audit.conversations, audit.bad_lines, audit.cut_off, audit.untrained) == (2, 2, 2, 1)
    assert audit.findings["warning", "over-max-length"] == 2
