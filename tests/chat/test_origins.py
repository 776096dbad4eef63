"""Where each character of a prompt came from."""

import re
from collections import Counter

import pytest

from tests.chat.test_real_templates import CONVERSATIONS, TOOLS, said
from tests.support import SMOL, finding, load, reference, trl_templates
from tokviz import TokvizError, render_chat

OF_THE_STEP = ("message-dropped", "tools-ignored", "python-repr")
WITH_MACROS = """\
{%- macro say(m) %}
{{- '<' + m.role + '>' ~ body(m) }}
{%- endmacro %}
{%- macro body(m) %}
{{- m.content | trim }}
{%- endmacro %}
{%- for m in messages %}
{{- say(m) }}
{{- 'end
of turn' ~ loop.index }}
{%- endfor %}"""


def chat_of(template, messages=None, **options):
    return render_chat(load("demo"), messages or said(" Hi ", "Yes"), template=template, **options)


def pieces(chat):
    return [(chat.text[slice(*origin.span)], origin.line, origin.field) for origin in chat.origins]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_character_has_its_line_its_field_and_its_calls(newline):
    chat = chat_of(WITH_MACROS.replace("\n", newline))
    assert pieces(chat)[:7] == [
        ("<", 2, None),
        ("user", 2, "messages[0].role"),
        (">", 2, None),
        ("Hi", 5, "messages[0].content"),
        ("end\n", 9, None),
        ("of turn", 10, None),
        ("1", 10, None),
    ]
    content = chat.origins[3]
    written = [WITH_MACROS[slice(*span)] for span in (content.source, *content.calls)]
    assert written == ["m.content | trim", "body(m)", "say(m)"]
    assert [origin.kind for origin in chat.origins[2:7]] == [
        "template",
        "input",
        "template",
        "template",
        "computed",
    ]


@pytest.mark.parametrize(
    "expression",
    [
        "t | upper", "t.split('o')[1]", "t[2:]", "[t] | tojson", "'<%s>' % t", "'{}!'.format(t)",
        "t | replace('one', '1')", "t | indent(2)", "['a', t] | join('-')", "'-'.join(['a', t])",
        "t | safe", "(t | safe) + '<'", "t | e", "[t] | map('trim') | list | string", "t | title",
    ],
)  # fmt: skip
def test_a_text_keeps_its_field_through_what_templates_do(expression):
    template = f"{{% set t = messages[0].content %}}[{{{{ {expression} }}}}]"
    chat = chat_of(template, said('one\n"tide"'))
    assert (
        "tide"
        in "".join(
            text for text, _, field in pieces(chat) if field == "messages[0].content"
        ).lower()
    )


def test_no_map_is_better_than_a_wrong_one():
    chat = chat_of(
        "{{ 'same' if messages[0].content[:] is sameas messages[0].content else 'other' }}"
    )
    assert (chat.text, chat.origins) == ("same", None)


def test_a_continued_message_is_covered():
    chat = render_chat(load("demo"), said("Hi", "Yes, "), continue_final_message=True)
    assert pieces(chat)[-1][::2] == ("Yes, ", "messages[1].content")


EACH = "{%% for m in %s %%}<|im_start|>{{ m.role }}\n%s<|im_end|>{%% endfor %%}"


@pytest.mark.parametrize(
    ("loop", "body", "code", "cause"),
    [
        ("messages", "{{ m.content }}{{ m.content }}", "message-dropped", "twice"),
        ("messages | reverse", "{{ m.content }}", "message-dropped", "after message 2"),
        ("messages", "{{ m.content | lower }}", "message-dropped", "written by line 2"),
        ("messages", "{{ m.content }}{{ m.get('name') }}", "python-repr", "Line 2"),
        ("messages", "{{ m.content }}{{ m.items }}", "python-repr", "an object"),
    ],
)
def test_what_is_added_repeated_or_moved_is_named(loop, body, code, cause):
    found = next(f for f in chat_of(EACH % (loop, body)).findings if f.code == code)
    assert (found.level, cause in found.problem, found.place.template_line) == ("warning", True, 2)


def test_every_leaf_of_the_tools_the_calls_and_the_documents_is_accounted_for():
    head = "{% for t in tools %}{{ t.function.name }}{% endfor %}{{ documents[0].title }}"
    body = (
        "{{ m.content }}{% for c in m.tool_calls %}{{ c.function.name }}{{ "
        "c.function.arguments.values() | select('string') | join }}{% endfor %}"
    )
    call = {"function": {"name": "get_tide", "arguments": {"port": "Hull", "days": 17}}}
    messages = [*said("Hi"), {"role": "assistant", "content": "", "tool_calls": [call]}]
    documents = [{"title": "Tides", "text": "Twice a day."}]
    chat = chat_of(head + EACH % ("messages", body), messages, tools=TOOLS, documents=documents)
    problems = " ".join(found.problem for found in chat.findings)
    for path in ("tools[0].function.description", "documents[0].text", "function.arguments.port"):
        assert path in problems
    assert ("messages[1].tool_calls[0].function.arguments.days", "17") in map(
        tuple, chat.rendering.layout.lost
    )


def test_a_date_that_stays_with_a_system_message_is_not_said_to_go():
    chat = render_chat(load(SMOL), said("Hi"), template=trl_templates()["llama3_1"])
    assert finding(chat, "text-injected").fix.startswith(
        "To change that, edit the template. The variable date_string"
    )


@pytest.mark.slow
@pytest.mark.sweep
def test_trls_templates_are_covered_and_each_warning_is_true(monkeypatch):
    monkeypatch.setenv("TOKVIZ_MAX_TEMPLATE_SECONDS", "60")
    warned = Counter()
    for name, template in trl_templates().items():
        for messages, tools in [] if "training" in name else CONVERSATIONS.values():
            try:
                chat = render_chat(load(SMOL), messages, template=template, tools=tools)
            except TokvizError:
                continue
            spans = [origin.span for origin in chat.origins]
            assert [start for start, _ in spans] + [len(chat.text)] == [0] + [
                end for _, end in spans
            ], name
            for text, line, field in pieces(chat):
                assert 1 <= line <= template.count("\n") + 1
                assert not re.search(r"ASKED|REPLY|\bRESULT", text) or field.startswith(
                    "messages["
                ), name
            real = reference(SMOL).apply_chat_template(
                messages, tools=tools, chat_template=template, tokenize=False
            )
            for found in (found for found in chat.findings if found.code in OF_THE_STEP):
                if found.level == "warning" and (lost := re.search("“(.*?)”", found.problem)):
                    warned[name] += 1
                    # The tool's own schema holds its name too.
                    assert ("REPLY port" if lost[1] == "get_tide" else lost[1]) not in real, name
    assert set(warned) >= {"deepseek_r1_distill", "idefics2", "olmo3_think"}


def test_a_notebook_gives_each_token_s_line_and_field():
    chat = render_chat(load(SMOL), said("Hi"), template="Q\n{{ messages[0].content }}")
    assert "line 2, messages[0].content" in chat._repr_html_()
