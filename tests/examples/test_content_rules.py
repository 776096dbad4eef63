import pytest

from tests.support import BERT, SMOL, T5, codes, finding, load, reported_fault, trl_templates
from tokviz import TokvizError, render_chat
from tokviz.ui.examples.chats import CONVERSATIONS

OURS = {"escaped-twice", "null-in-tools", "python-repr", "unknown-role", "empty-reply"}
OURS |= {"result-without-call", "foreign-marker", "nothing-trained"}
ASKED = {"role": "user", "content": "When?"}


def reply(content="Now.", role="assistant", **more):
    return {"role": role, "content": content, **more}


def call(arguments):
    return reply("", tool_calls=[{"function": {"name": "tide", "arguments": arguments}}])


def each_message(body):
    return "{% for m in messages %}<|im_start|>{{ m.role }}\n" + body + "<|im_end|>\n{% endfor %}"


@pytest.mark.parametrize(
    ("last", "template", "expected"),
    [
        (reply(), None, set()),
        (reply('Say "hi".'), each_message("{{ m.content | tojson }}"), set()),
        (reply('Say "hi".'), each_message("{{ m.content | tojson | tojson }}"), {"escaped-twice"}),
        (reply([{"type": "text", "text": "a"}]), each_message("{{ m.content }}"), {"python-repr"}),
        (reply("[{'type': 'text', 'text': 'a'}]"), None, {"python-repr"}),
        (reply("Use {'a': 1} in Python."), None, set()),
        (reply("[{'type': 'dog'}] is a list."), None, set()),
        (reply(role="Assistant"), None, {"unknown-role", "nothing-trained"}),
        (reply(role="critic"), None, {"unknown-role", "nothing-trained"}),
        (reply(" \n"), None, {"empty-reply"}),
        (reply("Now.<|eot_id|>"), None, {"foreign-marker"}),
        (reply("<|node|> <b>"), None, set()),
        (ASKED, None, set()),
    ],
)
def test_what_fires_and_what_is_quiet(last, template, expected):
    assert set(codes(render_chat(load(SMOL), [ASKED, last], template=template))) & OURS == expected


@pytest.mark.parametrize("name", ["qwen3", "llama3_1", "gptoss", "glm4moe"])
def test_real_templates_with_a_healthy_call(name):
    example = CONVERSATIONS["A tool call"]
    chat = render_chat(
        load(SMOL), example.messages, tools=example.tools, template=trl_templates()[name]
    )
    assert not set(codes(chat)) & OURS


def test_arguments_that_go_through_tojson_again():
    fault = reported_fault("tool-arguments-double-encoded")
    template, messages = fault["input"]["template"], fault["input"]["messages"]
    chat = render_chat(load(SMOL), messages, template=template)
    assert (chat.text, codes(chat, "warning")) == (fault["libraries_give"], ["escaped-twice"])
    mended = render_chat(load(SMOL), [messages[0], call({"port": "Hull"})], template=template)
    assert (mended.text, codes(mended, "warning")) == (fault["right"], [])


def test_a_null_that_the_schema_allows_is_no_fault():
    template = reported_fault("arrow-nulls-in-tools")["input"]["template"]
    for schema, expected in (({"type": "string"}, True), ({"type": ["string", "null"]}, False)):
        tools = [
            {"name": "tide", "parameters": {"properties": {"day": schema | {"default": None}}}}
        ]
        chat = render_chat(load(SMOL), [ASKED, call({"day": None})], tools=tools, template=template)
        assert ("null-in-tools" in codes(chat)) == expected


@pytest.mark.parametrize(("name", "merges"), [(SMOL, True), (BERT, False), (T5, False)])
def test_a_last_space_that_the_users_turn_writes(name, merges):
    template = reported_fault("dpo-prompt-boundary")["input"]["template"]
    chat = render_chat(load(name), [ASKED, reply("Yes")], template=template)
    assert ("boundary-merge" in codes(chat)) == merges


def test_a_reply_past_the_maximum_length_trains_nothing():
    chat = render_chat(load(SMOL).with_max_length(9), [ASKED, reply()])
    assert "after the maximum length" in finding(chat, "nothing-trained").message


def test_null_content_is_named_by_its_message():
    with pytest.raises(TokvizError, match=r'message 2 is null or missing\. Set it to ""'):
        render_chat(load(SMOL), [ASKED, reply(None)])
