"""Templates whose turns end differently once another follows. The oracle is their own tags."""

import signal
import threading

import pytest

from tests.support import BERT, SMOL, T5, codes, finding, has, load, reference, trl_templates
from tokviz import add_tokens, render_chat
from tokviz.chat import pool
from tokviz.ui.examples.chats import CONVERSATIONS, STARTER

CALL = CONVERSATIONS["A tool call"]
MARKERS = ["<|go|>", "<|stop|>", "<|result|>"]


def template(call="}", result="", reply_end="<|stop|>"):
    """`[[` and `]]` stand where generation tags may go."""
    return (
        "{% for m in messages %}{% set is_last = loop.last %}<|go|>{{ m.role }} :"
        "{% if m.role == 'assistant' %}[[ {{ m.content }}{% for c in m.tool_calls or [] %}"
        "{ {{ c.function.name }} {{ c.function.arguments | tojson }}" + call + "{% endfor %}"
        f"{reply_end}]]"
        "{% elif m.role == 'tool' %} {{ m.content }}<|result|>" + result + "<|stop|>"
        "{% else %} {{ m.content }}<|stop|>{% endif %}{% endfor %}"
        "{% if add_generation_prompt %}<|go|>assistant :{% endif %}"
    )


def untagged(source):
    return source.replace("[[", "").replace("]]", "")


SHAPES = {
    "steady": template(),
    "a result that closes otherwise when last": template(result="{{ '' if is_last else ' ' }}"),
    "a result that gains a word": template(result="{{ '' if is_last else ' over' }}"),
    "a call that has its ID unless last": template(call="{{ '' if is_last else ', ' + c.id }} }"),
}


@pytest.mark.parametrize("name", [SMOL, BERT, T5])
@pytest.mark.parametrize("shape", SHAPES)
def test_both_ends_of_each_turn(shape, name):
    source, tokenizer = SHAPES[shape], add_tokens(load(name), MARKERS)
    tagged = source.replace("[[", "{% generation %}").replace("]]", "{% endgeneration %}")
    chat = render_chat(tokenizer, CALL.messages, template=untagged(source))
    first, second = (chat.text[turn.start : turn.end] for turn in chat.rendering.layout.replies)
    assert (first[:11], first[-9:]) == (" { get_tide", "}<|stop|>")
    assert second == " At six in the morning.<|stop|>"
    assert "stop-token-not-trained" not in codes(chat)
    expected = reference(name).apply_chat_template(
        CALL.messages, chat_template=tagged, return_assistant_tokens_mask=True
    )
    # An older transformers loses a mask that begins at a space which is in no token.
    for given in [tagged, *[untagged(source)] * (name == SMOL or has("transformers>=5.24"))]:
        mask = render_chat(load(name), CALL.messages, template=given).assistant_mask
        assert mask == expected["assistant_masks"]


def test_a_turn_whose_end_cannot_be_told_has_no_mask():
    source = template(call="{{ '' if is_last else ', ' + c.id }} }", reply_end="")
    chat = render_chat(load(SMOL), CALL.messages, template=untagged(source))
    assert (chat.mask_source, chat.assistant_mask) == ("unavailable", None)


EXCHANGE = CONVERSATIONS["No system prompt"].messages


def test_a_reply_that_ends_with_the_next_roles_marker_is_not_told_to_write_eos():
    chat = render_chat(load(SMOL), EXCHANGE, template=trl_templates()["glm4moe"])
    message = finding(chat, "stop-token-not-trained").message
    assert ("“<|user|>”" in message, "eos_token" in message) == (True, False)


def test_an_open_reasoning_block_names_the_variable_that_closes_it():
    tokenizer = add_tokens(load(SMOL), ["<think>", "</think>"])
    source = trl_templates()["qwen3_5_think"]
    chat = render_chat(tokenizer, EXCHANGE, template=source)
    assert "enable_thinking=False" in finding(chat, "boundary-merge").message
    closed = render_chat(tokenizer, EXCHANGE, template=source, enable_thinking=False)
    assert "boundary-merge" not in codes(closed)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs to pause a process")
def test_time_in_which_the_worker_does_not_run_is_not_counted(monkeypatch):
    monkeypatch.setenv("TOKVIZ_MAX_TEMPLATE_SECONDS", "2")
    render_chat(load("demo"), EXCHANGE, template=STARTER)
    process = pool._idle.queue[-1].process
    process.send_signal(signal.SIGSTOP)
    threading.Timer(2.5, process.send_signal, [signal.SIGCONT]).start()
    chat = render_chat(load("demo"), EXCHANGE * 500, template=STARTER)
    assert (chat.mask_source, codes(chat)) == ("derived", ["over-max-length"])
