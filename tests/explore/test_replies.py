"""Replies with log-probabilities, in each server's form, and as people copy them."""

import json
import math
import pprint
from dataclasses import make_dataclass
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ROOT, shape
from tokviz import TokvizError, read_logprobs
from tokviz.inputs.logprobs import is_a_reply

PARTS = [b"It's", b' "a"\n', b"\xf0\x9f", b"\xa6\x80"]
TEXT, LOGPROBS = b"".join(PARTS).decode(), [-0.05, -1.5, -6.0, -0.01]


def entry(data, logprob):
    own = {"token": data.decode(errors="replace"), "bytes": list(data), "logprob": logprob}
    return own | {"top_logprobs": [{"token": "x", "bytes": None, "logprob": -3.0}, own]}


ENTRIES = list(map(entry, PARTS, LOGPROBS))
SPELLED = ["It's", ' "a"\n', "bytes:\\xf0\\x9f", "bytes:\\xa6\\x80"]


def chat(entries=ENTRIES, key="message", text=TEXT, index=0):
    choice = {"index": index, key: {"content": text}, "finish_reason": None}
    return {"choices": [choice | {"logprobs": {"content": entries, "refusal": None}}]}


def as_ollama_has_it(own):
    token = "".join(
        "\ufffd" if "\udc80" <= letter <= "\udcff" else letter
        for letter in bytes(own["bytes"]).decode(errors="surrogateescape")
    )
    return own | {"token": token, "bytes": list(token.encode())}


def response(entries):
    part = {"type": "output_text", "text": TEXT, "logprobs": entries}
    return {
        "output": [{"type": "reasoning", "summary": []}, {"type": "message", "content": [part]}]
    }


DELTAS = [
    {"type": "response.output_text.delta", "delta": "", "logprobs": [own]} for own in ENTRIES
] + [{"type": "response.output_text.done", "text": TEXT, "logprobs": ENTRIES}]
COMPLETION = {
    "tokens": SPELLED,
    "token_logprobs": LOGPROBS,
    "top_logprobs": [{"x": -3.0, token: own} for token, own in zip(SPELLED, LOGPROBS, strict=True)],
}
FORMS = {
    "chat": [chat()],
    "chat, as a stream": [*(chat([own], "delta", "") for own in ENTRIES), {"choices": []}],
    "completions": [{"choices": [{"text": TEXT, "logprobs": COMPLETION}]}],
    "responses": [response(ENTRIES)],
    "responses, as a stream": [
        *DELTAS,
        {"type": "response.completed", "response": response(ENTRIES)},
    ],
    "responses, whose end has none": [
        *DELTAS,
        {"type": "response.completed", "response": response([])},
    ],
    "llama-server": [{"content": TEXT, "completion_probabilities": ENTRIES}],
    "Ollama": [{"response": TEXT, "done": True, "logprobs": list(map(as_ollama_has_it, ENTRIES))}],
}


def as_objects(value):
    if isinstance(value, dict) and all(map(str.isidentifier, value)):
        return make_dataclass("Part", list(value))(*map(as_objects, value.values()))
    return list(map(as_objects, value)) if isinstance(value, list) else value


def as_pydantic_prints(event):
    return " ".join(f"{key}={as_objects(value)!r}" for key, value in event.items())


def lines(write):
    return lambda events: "\n".join(map(write, events))


COPIES = {
    "dicts": lambda events: events if events[1:] else events[0],
    "a client's objects": lambda events: iter(as_objects(events)),
    "an HTTP response": lambda events: SimpleNamespace(status_code=200, text=json.dumps(events)),
    "JSON": lines(lambda event: json.dumps(event, indent=2)),
    "events": lambda events: "".join(
        [
            ": ping\r\n",
            *(f"event: e\r\ndata: {json.dumps(own)}\r\n\r\n" for own in events),
            "data: [DONE]",
        ]
    ),
    "lines of events": lambda events: [f"data: {json.dumps(own)}".encode() for own in events],
    "curl -i": lambda events: f"HTTP/1.1 200 OK\nContent-Type: a/b\n\n{lines(json.dumps)(events)}",
    "a fence": lambda events: f"\ufeff\n```json\n{lines(json.dumps)(events)}\n```",
    "pprint": lines(lambda event: pprint.pformat(event, width=40)),
    "repr": lines(lambda event: repr(as_objects(event))),
    "pydantic": lines(as_pydantic_prints),
}


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_in_every_copy(form, copy):
    reply = COPIES[copy](FORMS[form])
    assert not isinstance(reply, str) or is_a_reply(reply)
    scored = read_logprobs(reply)
    assert (scored.text, scored.logprobs, scored.notices) == (TEXT, LOGPROBS, [])
    assert scored.tokens == ["It's", ' "a"\n', "\\xf0\\x9f", "\\xa6\\x80"]
    assert scored.alternatives[2] == [("x", -3.0), ("\\xf0\\x9f", -6.0)]
    assert shape(scored.plain.tokens)[-1] == ("🦀", 2)
    assert scored.perplexity == pytest.approx(math.exp(7.56 / 4))
    assert scored.least_likely == [2, 1, 0, 3]


def candidate(token, logprob):
    return {"logprob": logprob, "rank": 1, "decoded_token": token}


STEPS = [None, {"7": candidate(" b", -0.1), "8": candidate(" a", -4.0)}]


def test_the_prompt_of_vllm():
    scored = read_logprobs(chat() | {"prompt_logprobs": STEPS, "prompt_token_ids": [1, 8]})
    assert (scored.text, scored.logprobs, scored.ids[:3]) == (
        f" a{TEXT}",
        [None, -4.0, *LOGPROBS],
        [1, 8, None],
    )
    scored = read_logprobs(chat() | {"prompt_logprobs": STEPS})
    assert (scored.logprobs, "return_token_ids" in scored.notices[0]) == (LOGPROBS, True)


def test_an_echoed_prompt_is_there_once():
    echoed = {"tokens": ["", " a"], "token_logprobs": [None, -4.0], "top_logprobs": [None, {}]}
    choice = {"logprobs": echoed, "prompt_logprobs": STEPS, "prompt_token_ids": [1, 8]}
    assert read_logprobs({"choices": [choice]}).logprobs == [None, -4.0]


def test_what_vllm_prints_in_python():
    scored = read_logprobs(
        "RequestOutput(request_id=0, prompt_logprobs=None, outputs=[CompletionOutput(index=0, "
        "text='é', token_ids=[5, 6], logprobs=[{5: Logprob(logprob=-inf, decoded_token='')}, {4: "
        "Logprob(logprob=-0.5, decoded_token='a'), 6: Logprob(logprob=-1e-0, "
        "decoded_token='é')}])],"
        " metrics=Stats(at=datetime.datetime(2026, 1, 2), state=<State.DONE: 'done'>))"
    )
    assert (scored.ids, scored.logprobs, shape(scored.plain.tokens)) == (
        [5, 6],
        [-9999, -1],
        [("é", 2)],
    )
    assert (scored.perplexity, "leaves out 1 token" in scored.notices[0]) == (math.e, True)


def test_choices_are_kept_apart():
    events = [chat([own], "delta", "", index) for own in ENTRIES[:2] for index in (0, 1)]
    scored = read_logprobs(events[:3], choice=1)
    assert (scored.text, scored.notices) == ("It's", ["This is choice 1 of the reply's 2, from 0."])


def test_tokens_that_the_server_left_out_are_named():
    assert "left some out" in read_logprobs(chat(ENTRIES[:1])).notices[0]


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ({"choices": [{"message": {"content": "Hi"}, "logprobs": None}]}, "top_logprobs"),
        ({"response": "Hi", "done": True}, "n_probs"),
        (response([]), "message.output_text.logprobs"),
        ({"error": {"message": "No such model"}}, "No such model"),
        (json.dumps(chat())[:-30], "Copy all of it"),
        (repr(chat())[:-30], "cut short"),
        ({"logprobs": [{"token": 5, "logprob": "a"}]}, "no form that tokviz knows"),
        ("[" * 100_000, "nested"),
        (None, "no log-probabilities"),
    ],
)
def test_what_is_wrong_is_said(reply, said):
    with pytest.raises(TokvizError, match=said):
        read_logprobs(reply)


@pytest.mark.parametrize(
    "text", ["[1, 2]", "{'input_ids': [1], 'logprobs': [-0.5], 'choices': ['a'], 'done': True}"]
)
def test_ids_are_no_reply(text):
    assert not is_a_reply(text)


_KEYS = st.sampled_from(
    [
        "choices",
        "logprobs",
        "content",
        "token",
        "logprob",
        "bytes",
        "top_logprobs",
        "prob",
        "tokens",
        "token_logprobs",
        "output",
        "id",
        "type",
        "response",
        "index",
        "prompt_logprobs",
        "prompt_token_ids",
        "message",
        "timings",
        "error",
    ]
)
_ATOMS = st.none() | st.integers() | st.floats() | st.sampled_from(["a", "\ud800", "response.a"])


@given(st.recursive(_ATOMS, lambda inner: st.lists(inner) | st.dictionaries(_KEYS, inner)), _KEYS)
def test_any_damage_is_our_error(value, key):
    for reply in (value, chat() | {key: value}, chat([ENTRIES[0] | {key: value}])):
        try:
            assert read_logprobs(reply)._repr_html_().encode()
        except TokvizError as error:
            assert error.fix  # noqa: PT017


def test_the_notebook_draws_text_as_text_with_the_whole_scale():
    html = read_logprobs(chat([entry(b"<b>$x$", -0.01)], text=""))._repr_html_()
    assert ("<b>$" in html, "ID 0" in html) == (False, False)
    assert all(step in html for step in ("90% or more", "under 1%", "4px solid"))


def test_the_command(run):
    example = ROOT / "tokviz/ui/examples/reply.json"
    status, out, err = run("decode", "-t", "no/such", "-f", example)
    assert (status, out) == (
        0,
        json.loads(example.read_bytes())["choices"][0]["message"]["content"] + "\n",
    )
    assert "perplexity of 6.59" in err
    printed = json.loads(run("decode", "--json", stdin=json.dumps(chat()).encode())[1])
    assert (printed["logprobs"], printed["alternatives"][0][1]) == (
        LOGPROBS,
        {"token": "x", "logprob": -3},
    )
