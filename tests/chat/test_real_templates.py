"""Every template in trl's wheel, against transformers."""

import re
from collections import Counter

import pytest

from tests.support import SMOL, load, reference, trl_templates
from tokviz import TokvizError, render_chat

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "get_tide",
            "description": "The next low tide.",
            "parameters": {
                "type": "object",
                "properties": {"port": {"type": "string", "description": "A port."}},
                "required": ["port"],
            },
        },
    }
]
CALL = {
    "id": "call12345",
    "type": "function",
    "function": {"name": "get_tide", "arguments": {"port": "REPLY port"}},
}


def said(*contents, first=()):
    roles = [*first, *["user", "assistant"] * 3]
    return [{"role": role, "content": text} for role, text in zip(roles, contents, strict=False)]


CONVERSATIONS = {
    "plain": (said("ASKED one", "REPLY one"), None),
    "several turns": (
        said("RULES", "ASKED one", " REPLY same\n", "ASKED two", " REPLY same\n", first=["system"]),
        None,
    ),
    "tools": (
        [
            *said("ASKED one"),
            {"role": "assistant", "content": "", "tool_calls": [CALL]},
            {"role": "tool", "name": "get_tide", "tool_call_id": "call12345", "content": "RESULT"},
            {"role": "assistant", "content": "REPLY one"},
        ],
        TOOLS,
    ),
}
TAG = re.compile(r"\{%([-+]?)\s*(?:end)?generation\s*([-+]?)%\}")


def without_tags(template):
    """`with` keeps the tags' scope and their control of white space."""
    return TAG.sub(
        lambda tag: f"{{%{tag[1]} {'end' * ('endgen' in tag[0])}with {tag[2]}%}}", template
    )


def transformers_gives(template, messages, tools):
    options = {"chat_template": template, "tools": tools}
    try:
        text = reference(SMOL).apply_chat_template(messages, tokenize=False, **options)
    except Exception:
        return None
    has_tags = bool(TAG.search(template))
    return text, reference(SMOL).apply_chat_template(
        messages, return_assistant_tokens_mask=has_tags, **options
    )


def trained_text(chat):
    return load(SMOL).backend.decode(
        [i for i, on in zip(chat.ids, chat.assistant_mask, strict=True) if on]
    )


def outcomes(name, template, messages, tools):
    expected = transformers_gives(template, messages, tools)
    if expected is None:
        with pytest.raises(TokvizError):
            render_chat(load(SMOL), messages, template=template, tools=tools)
        yield "refused"
        return
    text, encoding = expected
    chat = render_chat(load(SMOL), messages, template=template, tools=tools)
    assert (chat.text, chat.ids) == (text, encoding["input_ids"]), name
    if "assistant_masks" in encoding:
        assert chat.mask_source == "template", name
        assert chat.assistant_mask == encoding["assistant_masks"], name
        yield "tagged"
        chat = render_chat(load(SMOL), messages, template=without_tags(template), tools=tools)
    assert (chat.text, chat.mask_source) == (text, "derived"), name
    trained = trained_text(chat)
    assert trained.count("REPLY") == text.count("REPLY"), name
    assert not re.search(r"ASKED|RULES|RESULT|next low tide|\b(assistant|user)\n", trained), name
    yield "derived"


@pytest.mark.slow
@pytest.mark.sweep
def test_trl_templates(monkeypatch):
    monkeypatch.setenv("TOKVIZ_MAX_TEMPLATE_SECONDS", "60")  # a busy machine is no runaway
    seen = {kind: Counter() for kind in CONVERSATIONS}
    assert len(trl_templates()) == 202
    for name, template in trl_templates().items():  # in this order, each is compiled once
        for kind, conversation in CONVERSATIONS.items():
            seen[kind].update(outcomes(f"{name}, {kind}", template, *conversation))
    assert seen == {
        "plain": {"derived": 200, "refused": 2, "tagged": 111},
        "several turns": {"derived": 196, "refused": 6, "tagged": 109},
        "tools": {"derived": 176, "refused": 26, "tagged": 101},
    }


@pytest.mark.parametrize(
    ("name", "kind", "expected"),
    [
        (
            "llama3_1",
            "tools",
            '{"name": "get_tide", "parameters": {"port": "REPLY port"}}<|eot_id|>'
            "REPLY one<|eot_id|>",
        ),
        ("llama3_1_v2", "plain", "REPLY one<|eot_id|>"),
        ("gemma3", "several turns", "REPLY same<end_of_turn>" * 2),
        ("phi3", "several turns", " REPLY same\n<|end|>" * 2),
        ("mistral", "plain", " REPLY one<|im_end|>"),
        ("cohere2", "plain", "REPLY one<|END_RESPONSE|><|END_OF_TURN_TOKEN|>"),
        ("qwen3", "plain", "<think>\n\n</think>\n\nREPLY one<|im_end|>"),
        (
            "gptoss",
            "several turns",
            "".join(
                f"<|channel|>final<|message|> REPLY same\n<|{end}|>" for end in ("end", "return")
            ),
        ),
    ],
)
def test_a_derived_turn_runs_from_its_header_through_its_stop(name, kind, expected):
    messages, tools = CONVERSATIONS[kind]
    chat = render_chat(
        load(SMOL), messages, template=without_tags(trl_templates()[name]), tools=tools
    )
    assert (
        "".join(chat.text[turn.start : turn.end] for turn in chat.rendering.layout.replies)
        == expected
    )
