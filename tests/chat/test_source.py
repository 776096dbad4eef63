import pytest

import tokviz
from tests.support import SMOL, load, reference, trl_templates
from tokviz.chat import source

CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]


def test_colours_go_as_far_as_a_broken_template_can_be_read():
    text = "a{# b #}{% if 'c' == 1 %}{{ 'open"
    assert [(text[start:end], colour) for start, end, colour in source.colours(text)][:9] == [
        ("a", "text"),
        ("{#", "comment"),
        (" b ", "comment"),
        ("#}", "comment"),
        ("{%", "tag"),
        ("if", "keyword"),
        ("'c'", "string"),
        ("1", "number"),
        ("%}", "tag"),
    ]


def test_what_a_conversation_never_reached():
    text = (
        "{% macro unused() %}a{% endmacro %}{% for m in messages %}{% if m.role == 'tool' %}b"
        "{% if tools %}c{% endif %}{% else %}{{ m.content }}{% endif %}{% endfor %}"
    )
    branches = tokviz.render_chat(load("demo"), CHAT, template=text).rendering.layout.branches
    unreached = [text[start:end] for start, end in source.unreached(text, branches)]
    assert unreached == ["a", "b", "{% if tools %}", "c", "{% endif %}"]


@pytest.mark.parametrize("name", ["deepseekv3", "gemma", "llama3", "phi3", "qwen3"])
def test_a_layout_gives_transformers_the_same_prompt(name):
    own = trl_templates()[name]
    readable = source.readable(load(SMOL), own)
    assert not source.has_a_long_line(readable)
    before, after = (
        reference(SMOL).apply_chat_template(CHAT, chat_template=text, tokenize=False)
        for text in (own, readable)
    )
    assert before == after


def test_no_layout_is_offered_that_changes_a_prompt():
    assert source.readable(load("demo"), "{{ messages[0].content }}{{ 'a\\\nb' }}") is None
