import io
import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from tests.support import GPT2, load
from tokviz import TokvizError
from tokviz.datasets.audit import Audit, audit_rows
from tokviz.inputs.conversations import read_conversations

TAGGED = (
    "{% for m in messages %}{% if m.role == 'assistant' %}{% generation %}{{ m.content }}"
    "{% endgeneration %}{% else %}[{{ m.content }}]{% endif %}{% endfor %}"
)


def records(text, encoding="utf-8"):
    return list(read_conversations(io.BytesIO(text.encode(encoding)), "data")[0])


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
    assert audit.counts["warning", "over-max-length"] == 2
    assert [found.place.row for row in rows for found in row.findings[-1:]] == [1, 3]
