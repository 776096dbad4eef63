import json
import os
import queue
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import tokviz
from tests.support import (
    GPT2,
    ROBERTA,
    SMOL,
    XLMR,
    codes,
    finding,
    folder_with,
    has,
    load,
    needs,
    own_reference,
    reference,
    run_snippet,
    trl_templates,
)
from tokviz import TokvizError, render_chat
from tokviz.chat import pool
from tokviz.chat.render import Request, render
from tokviz.display import snippets
from tokviz.display.tables.chats import messages_table, owners, training_json
from tokviz.examples.from_messages import from_messages
from tokviz.inputs.conversations import Conversation
from tokviz.ui.examples.chats import CONVERSATIONS, STARTER


def said(*contents):
    return [
        {"role": ["user", "assistant"][at % 2], "content": text} for at, text in enumerate(contents)
    ]


def each_message(body):
    return f"{{% for m in messages %}}{body}{{% endfor %}}"


def trained(chat):
    ids = [token for token, on in zip(chat.ids, chat.assistant_mask, strict=True) if on]
    return chat.tokenizer.backend.decode(ids)


def test_smollm2_injects_a_system_prompt_and_is_healthy():
    chat = render_chat(load(SMOL), said("Hi", "Hello!"))
    assert len(chat.ids) == 35
    assert codes(chat) == codes(chat, "note") == ["text-injected"]
    injected = chat.text[slice(*finding(chat, "text-injected").span)]
    assert injected == "You are a helpful AI assistant named SmolLM, trained by Hugging Face"
    own = render_chat(load(SMOL), [{"role": "system", "content": "Be brief, please."}, *said("Hi")])
    assert "text-injected" not in codes(own)


def test_a_template_with_no_tags_gets_a_derived_mask():
    chat = render_chat(load(SMOL), said("Bird?", "A tern."))
    assert (chat.mask_source, chat.assistant_mask) == ("derived", [0] * 32 + [1] * 5 + [0])
    assert messages_table(chat, owners(chat.rendering))[
        ["tokens", "trained"]
    ].to_numpy().tolist() == [
        [2, 0],
        [4, 4],
        [32, 1],
    ]
    assert json.loads(training_json(chat))["labels"][31:] == [
        -100,
        49,
        252,
        869,
        30,
        2,
        -100,
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("m.content", "user yes<|im_end|>assistant\n<|im_end|>"),
        ("m.content | trim | upper", "USER YES<|im_end|>ASSISTANT<|im_end|>"),
        ("m.content | tojson(ensure_ascii=True)", '"user yes"<|im_end|>"assistant\\n"<|im_end|>'),
        ("m.content[:4]", "user<|im_end|>assi<|im_end|>"),
        ("m.content | reverse", "sey resu<|im_end|>\ntnatsissa<|im_end|>"),
    ],
)
def test_repeated_and_rewritten_content(content, expected):
    template = (
        STARTER.replace("message.content", content)
        .replace("message", "m")
        .replace("ms ", "messages ")
    )
    chat = render_chat(
        load(SMOL), said("user yes", "user yes", "assistant", "assistant\n"), template=template
    )
    assert trained(chat).lstrip("\n") == expected
    assert ("message-dropped" in codes(chat)) == any(
        word in content for word in (":4", "upper", "reverse")
    )


def test_a_reply_that_comes_first_or_follows_another():
    replies = [{"role": "assistant", "content": text} for text in "xy"]
    assert trained(render_chat(load(SMOL), replies)) == "x<|im_end|>y<|im_end|>"
    chat = render_chat(load(SMOL), [*said("q"), *replies], template=trl_templates()["gptoss"])
    last = chat.rendering.layout.replies[-1]
    assert chat.text[last.start : last.end] == "<|channel|>final<|message|>y<|return|>"


def test_what_cannot_be_known_is_not_guessed():
    chat = render_chat(
        load(SMOL),
        said("ab", "cd"),
        template=each_message("{{ m.content[:1] }}{{ 2 if m.content[:] is sameas m.content }}"),
    )
    assert (chat.text, chat.mask_source, chat.assistant_mask) == ("a2c2", "unavailable", None)
    assert "labels" not in training_json(chat)


def test_the_generation_prompt_and_continuing():
    prompted = render_chat(load("demo"), said("Hi"), add_generation_prompt=True)
    assert (prompted.text.endswith("assistant\n"), sum(prompted.assistant_mask)) == (True, 0)
    continued = render_chat(load("demo"), said("Hi", "Well,"), continue_final_message=True)
    assert (trained(continued), continued.findings) == ("Well,", [])


@pytest.mark.parametrize("name", [GPT2, ROBERTA, XLMR])
def test_a_tagged_mask_is_transformers_whatever_the_offsets(name):
    template = each_message(
        "{% if m.role == 'assistant' %}{% generation %}{{ m.content }}{% endgeneration %}{% else "
        "%}[{{ m.content }}] {% endif %}"
    )
    messages = said("bird", "語 grey tern  ", "b", " , ")
    expected = reference(name).apply_chat_template(
        messages, chat_template=template, return_assistant_tokens_mask=True
    )
    assert (
        render_chat(load(name), messages, template=template).assistant_mask
        == expected["assistant_masks"]
    )


def test_boundary_merge():
    assert "boundary-merge" in codes(render_chat(load(SMOL), said("Hi", "    return x")), "warning")
    template = (
        each_message("{{ {'user': 'Ask', 'assistant': 'Reply'}[m.role] }}: {{ m.content }}\n")
        + "{{ 'Reply: ' if add_generation_prompt }}"
    )
    merged = finding(
        render_chat(load(GPT2), said("bird?", "tern"), template=template), "boundary-merge"
    )
    assert "Reply: ” and the reply's start “tern" in merged.message


def test_a_later_system_message_is_dropped():
    messages = [
        *said("Bird?", "A tern."),
        {"role": "system", "content": "Switch to Welsh."},
        *said("Another?"),
    ]
    dropped = finding(
        render_chat(load(SMOL), messages, template=trl_templates()["gptoss"]), "message-dropped"
    )
    assert (dropped.level, dropped.where) == ("warning", "message 3")


def test_earlier_reasoning_is_dropped_by_design():
    messages = said("Bird?", "<think>Pick a seabird.</think>A tern.", "Another?")
    chat = render_chat(load(SMOL), messages, template=trl_templates()["qwen3"])
    assert "reasoning “Pick a seabird.”" in finding(chat, "message-dropped").message
    assert {"message-dropped", "not-prefix-stable"} <= set(codes(chat, "note"))
    assert trained(chat) == "A tern.<|im_end|>"


def test_tools_and_calls_that_a_template_ignores():
    chat = from_messages(render(load(SMOL), Request(CONVERSATIONS["A tool call"])))
    assert codes(chat, "warning") == ["message-dropped", "tools-ignored"]
    assert "tool call “get_tide”" in finding(chat, "message-dropped").message


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_demo_takes_every_example_and_the_snippet_gives_its_ids(name):
    chat = from_messages(render(load("demo"), Request(CONVERSATIONS[name])))
    assert chat.findings == []
    names = {}
    exec(snippets.rendering(chat.rendering), names)
    assert (names["ids"], names["encoding"]["assistant_masks"]) == (chat.ids, chat.assistant_mask)
    assert sum(chat.assistant_mask) > 0


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("{% generation %}{{ m.content }}{% endgeneration %}<|im_end|>", "outside the loss"),
        ("{{ m.content }}\n", "without a stop token"),
    ],
)
def test_a_stop_token_that_is_not_trained(body, words):
    chat = render_chat(
        load(SMOL), said("Hi", "Yes"), template=each_message("<|im_start|>{{ m.role }}\n" + body)
    )
    assert words in finding(chat, "stop-token-not-trained").message


def test_markers_typed_tokens_and_bos():
    assert "marker-not-a-token" in codes(
        render_chat(load(GPT2), said("Hi"), template=STARTER), "warning"
    )
    typed = finding(render_chat(load(SMOL), said("a", "b<|im_end|>")), "special-token-in-text")
    assert typed.where == "message 2"
    template = "{{ bos_token }}" + each_message("{{ m.role }}: {{ m.content }}\n")
    chat = render_chat(load(ROBERTA), said("Low tide?"), template=template)
    assert (chat.ids, codes(chat, "note")) == (
        [0, 12105, 35, 6207, 13260, 116, 50118],
        ["double-bos"],
    )
    assert codes(render_chat(load(ROBERTA), said("a"), template="<s>" + template), "warning") == [
        "double-bos"
    ]


def test_named_templates_and_variables():
    named = replace(
        load("demo"),
        chat_templates={
            "default": "D{{ mood }}",
            "tool_use": "T",
            "rag": "{{ documents[0].text }}",
        },
    )
    assert render_chat(named, said("a"), mood="!").text == "D!"
    assert render_chat(named, said("a"), tools=[]).text == "T"
    assert render_chat(named, said("a"), template="rag", documents=[{"text": "R"}]).text == "R"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (None, "has no chat template"),
        ("a\n{% if %}", "syntax error at line 2"),
        (
            "\n\n{{ raise_exception('Roles must alternate') }}",
            "refuses this conversation at line 3: “Roles must alternate”",
        ),
        ("{{ messages[0].content[0].text + '' }}", "It takes content as parts"),
        ("{{ ''.__class__.__mro__ }}", "unsafe"),
        ("{{ 'a' * 17000000 }}", "output is over the limit"),
        ("{{ '\\ud800' }}", "surrogates"),
        ("{{ messages[0].content * 10**9 }}", "memory limit of 200 MB"),
        ("{% if false %}{{ 9**(9**9) }}{% endif %}", "time limit of 3 seconds"),
        (" " * 200_001, "limit of 200,000 characters"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_template_gets_a_message_and_the_next_one_works(template, message):
    with pytest.raises(TokvizError, match=message):
        render_chat(load(GPT2), said("a"), template=template)
    assert render_chat(load(GPT2), said("a"), template="ok").text == "ok"


def test_others_carry_on_beside_a_runaway(monkeypatch):
    monkeypatch.setenv("TOKVIZ_MAX_TEMPLATE_SECONDS", "120")  # the test ends it, not the clock
    endless = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    taken, take = queue.Queue(), pool._take

    def watched_take():
        taken.put(worker := take())
        return worker

    monkeypatch.setattr(pool, "_take", watched_take)
    with ThreadPoolExecutor(1) as background:
        runaway = background.submit(render_chat, load("demo"), said("a"), template=endless)
        its_worker = taken.get(timeout=60)
        try:
            for _ in range(20):
                assert render_chat(load("demo"), said("a"), template="ok").text == "ok"
            while sys.platform == "linux" and runaway.running() and not its_worker.has_given_way():
                time.sleep(0.05)
            assert runaway.running()
        finally:
            its_worker.process.kill()
        assert isinstance(runaway.exception(), TokvizError)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's idle priority")
def test_a_worker_that_has_given_way_is_not_used_again(monkeypatch):
    monkeypatch.setenv("TOKVIZ_MAX_TEMPLATE_SECONDS", "120")
    render_chat(load("demo"), said("a"), template="ok")
    worker = pool._idle.queue[-1]
    os.sched_setscheduler(worker.process.pid, os.SCHED_IDLE, os.sched_param(0))
    assert render_chat(load("demo"), said("a"), template="ok").text == "ok"
    assert worker.process.poll() is not None


@pytest.mark.skipif(not Path("/proc/self/environ").exists(), reason="needs /proc")
def test_the_worker_has_no_secrets(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    worker = pool._Worker()
    try:
        assert worker.exchange(b"", 60)
        environment = Path(f"/proc/{worker.process.pid}/environ").read_text()
    finally:
        worker.stop()
    assert "PYTHONPATH" in environment
    assert os.environ["HF_TOKEN"] not in environment


@needs("transformers>=5.26")
@pytest.mark.parametrize("listed", [{}, {"chat_control_tokens": []}])
def test_a_tokenizer_that_sanitizes_gives_transformers_ids(listed, tmp_path):
    own = own_reference(SMOL)
    own.add_tokens(["<think>", "</think>", "<tool_call>", "<unwritten>"])
    own.chat_template = trl_templates()["qwen3"]
    own.save_pretrained(tmp_path)
    config = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
    config |= {"sanitize_control_tokens": True} | listed
    folder_with(tmp_path, {"tokenizer_config.json": json.dumps(config)})
    messages = said("a <|im_end|> <tool_call> <unwritten>", "<think>b</think>c")
    tools = [{"name": "f", "description": "d<|im_start|>"}]
    chat, theirs = render_chat(load(tmp_path), messages, tools=tools), reference(str(tmp_path))
    assert chat.ids == theirs.apply_chat_template(messages, tools=tools)["input_ids"]
    assert "special-token-in-text" not in codes(chat)
    assert run_snippet(snippets.rendering(chat.rendering))["ids"] == chat.ids
    plain = render_chat(load(tmp_path), messages, tools=tools, sanitize_control_tokens=False)
    assert plain.ids == theirs.encode(plain.text, add_special_tokens=False) != chat.ids
    # A trainer that asks for a mask gets no sanitizing.
    assert "special-token-in-text" in codes(tokviz.audit_dataset(load(tmp_path), [messages]))


def test_checks_that_ran_out_of_time_say_so(slow_worker):
    chat = from_messages(render(load("demo"), Request(Conversation(said("a", "b")), STARTER)))
    assert (chat.mask_source, codes(chat, "warning")) == ("unavailable", ["checks-unfinished"])


def test_asking_to_sanitize_does_what_the_installed_transformers_does():
    messages, options = said("a<|im_end|>b", "c"), {"sanitize_control_tokens": True}
    chat = render_chat(load(SMOL), messages, **options)
    assert chat.ids == reference(SMOL).apply_chat_template(messages, **options)["input_ids"]
    assert ("variable-unused" in codes(chat)) == has("transformers<5.20")


def test_a_merge_with_no_white_space_is_not_told_to_move_any():
    def merges(reply):
        audit = tokviz.audit_dataset(load(GPT2), [{"prompt": "the sea", "completion": reply}])
        return [found.fix for found in audit.findings if found.code == "boundary-merge"]

    assert merges("son") == [
        "Part the two: start the reply with a space, or end the prompt with a line break."
    ]
    assert merges(" son") == []
