"""For every code, following its fix makes the finding go, and brings no new warning.

A case gives the result before the fix and after it. Where a finding has an edit, that is applied.
"""

import copy
import json
import re

import pytest
import transformers
from tokenizers import AddedToken

import tokviz
from tests.examples.test_matrix import FAULTS
from tests.mock_hub import DEMO_FILES
from tests.models.checkpoints import CONFIG, WITH_BOS, edited, trained_rows
from tests.sources.gguf.writing import of_demo
from tests.support import (
    BERT,
    GPT2,
    OF_A_TRAINER,
    ROBERTA,
    SMOL,
    T5,
    codes,
    configured,
    folder_with,
    has,
    load,
    reference,
)
from tests.weights.saving import END, adapter, model, with_twins
from tokviz.models.check import check_source
from tokviz.models.fixes.editing import Edited
from tokviz.rules import CODES
from tokviz.sources.resolve import resolve
from tokviz.ui.examples.chats import CONVERSATIONS, STARTER

PLAIN = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
WITH_EOS = PLAIN.replace("\n", "{{ eos_token }}\n")
STEPS = "Steps:\n\n1. Mix"
CHAT = [1, 4093, 198, 4898, 2, 198, 1, 520, 9531, 198, 2931, 2]
CASES = {}


def case(*names):
    return lambda function: CASES.update(dict.fromkeys(names, function))


def turns(*contents):
    roles = ["user", "assistant"] * len(contents)
    return [{"role": role, "content": text} for role, text in zip(roles, contents, strict=False)]


def pairs(call, table):
    """Each case has the arguments of `call`, and what the fix changes in them."""

    def run(code, _):
        given, changes = table[code]
        return call(**given), call(**given | changes)

    CASES.update(dict.fromkeys(table, run))


pairs(
    lambda name, text, **options: tokviz.tokenize(load(name), text, **options),
    {
        "text-lost": ({"name": T5, "text": "a 船"}, {"name": GPT2}),
        "text-changed": ({"name": BERT, "text": "Hello"}, {"name": GPT2}),
        "double-bos": ({"name": ROBERTA, "text": "<s>Hi"}, {"add_special_tokens": False}),
        "double-eos": ({"name": T5, "text": "Hi</s>"}, {"text": "Hi"}),
        "over-max-length": ({"name": BERT, "text": "a " * 600}, {"text": "a " * 300}),
        "truncated": ({"name": GPT2, "text": "a b c", "max_length": 2}, {"max_length": 3}),
    },
)
pairs(
    lambda name, a, b: tokviz.compare_texts(load(name), a, b),
    {
        "same-ids-different-text": ({"name": T5, "a": "10 km", "b": "10\u00a0km"}, {"name": GPT2}),
        "invisible-difference": ({"name": GPT2, "a": "Yes:", "b": "Yes: "}, {"b": "Yes:"}),
    },
)
pairs(
    lambda tokens, text, name=GPT2: tokviz.try_tokens(load(name), tokens, text),
    {
        "already-in-vocabulary": ({"tokens": ["ion", "zorb"], "text": "a"}, {"tokens": ["zorb"]}),
        "cuts-words": (
            {"tokens": ["atio"], "text": "the nation"},
            {"tokens": [AddedToken("atio", single_word=True)]},
        ),
        "costs-tokens": ({"tokens": ["atio", "zorb"], "text": "the nation"}, {"tokens": ["zorb"]}),
        "missed-match": ({"tokens": ["zorb"], "text": "Zorb"}, {"tokens": ["zorb", "Zorb"]}),
        "decode-changed": (
            {"tokens": ["zorb"], "text": "a zorbs", "name": T5},
            {"tokens": [AddedToken("zorb", single_word=True)]},
        ),
    },
)


def labelled(*labels, ids=(19556, 905, 2)):
    return {"input_ids": list(ids), "labels": list(labels)}


RIGHT = labelled(19556, 905, 2)
ON_THE_REPLY = {"labels": [-100] * 10 + CHAT[10:]}
pairs(
    lambda name=SMOL, **batch: tokviz.check_batch(load(name), batch),
    {
        "unknown-id": ({"name": "demo", "input_ids": [19556]}, {"name": SMOL}),
        "not-canonical": ({"name": GPT2, "input_ids": [83] * 4}, {"input_ids": [926, 926]}),
        "inner-bos": (
            {"name": ROBERTA, "input_ids": [0, 31414, 0, 232, 2]},
            {"input_ids": [0, 31414, 232, 2]},
        ),
        "labels-shifted": (labelled(905, 2, -100), RIGHT),
        "labels-unaligned": (labelled(905, 2), RIGHT),
        "padding-trained": (
            labelled(19556, 2, 2, ids=[19556, 2, 2]) | {"attention_mask": [1, 1, 0]},
            {"labels": [19556, 2, -100]},
        ),
        "right-padded": (
            {"input_ids": [19556, 2], "attention_mask": [1, 0]},
            {"input_ids": [2, 19556], "attention_mask": [0, 1]},
        ),
        "mask-misplaced": (labelled(*CHAT[:10], -100, -100, ids=CHAT), ON_THE_REPLY),
        "tag-repeated": (
            {"name": "dslim/bert-base-NER", "input_ids": [154, 16966], "labels": [3, 3]},
            {"labels": [3, 4]},
        ),
        "prompt-trained": (labelled(*CHAT, ids=CHAT), ON_THE_REPLY),
    },
)

CALL, RESULT = CONVERSATIONS["A tool call"].messages[1:3]
TOOLS = CONVERSATIONS["A tool call"].tools


def calling(arguments):
    call = {"function": {"name": "f", "arguments": arguments}}
    return {"messages": [*turns("a"), {"role": "assistant", "tool_calls": [call]}]}


LAST_ONLY = STARTER.replace("content", "content if loop.last or message.role == 'user' else 'x'")
pairs(
    lambda name="demo", messages=None, **options: tokviz.render_chat(
        load(name), messages or turns("a", "b"), **options
    ),
    {
        "message-dropped": ({"template": "{{ messages[0].content }}"}, {"template": None}),
        "text-injected": (
            {"name": SMOL},
            {"messages": [{"role": "system", "content": "c"}, *turns("a", "b")]},
        ),
        "tools-ignored": ({"template": STARTER, "tools": TOOLS}, {"template": None}),
        "variable-unused": (
            {"template": "{{ mood }}" + STARTER, "modo": "a"},
            {"template": "{{ modo }}" + STARTER},
        ),
        "not-prefix-stable": (
            {"template": "{{ messages | length }}" + STARTER},
            {"template": STARTER},
        ),
        "prompt-opens-reasoning": (
            {"template": STARTER.replace("assistant\n", "assistant\n<think>\n")},
            {"template": STARTER},
        ),
        "boundary-merge": (
            {"name": SMOL, "messages": turns("a", "    b")},
            {"messages": turns("a", "b")},
        ),
        "stop-token-not-trained": ({"template": PLAIN}, {"template": WITH_EOS}),
        "marker-not-a-token": (
            {"template": STARTER.replace("im_start", "start")},
            {"template": None},
        ),
        "special-token-in-text": (
            {"messages": turns("a<|im_end|>", "b")},
            {"sanitize_control_tokens": True}
            if has("transformers>=5.20")
            else {"messages": turns("a", "b")},
        ),
        "escaped-twice": (calling('{"a": "b"}'), calling({"a": "b"})),
        "null-in-tools": (calling({"a": 1, "b": None}), calling({"a": 1})),
        "python-repr": (
            {"messages": turns("[{'type': 'text', 'text': 'a'}]", "b")},
            {"messages": turns("a", "b")},
        ),
        "unknown-role": (
            {"messages": [{"role": "Human", "content": "a"}]},
            {"messages": turns("a")},
        ),
        "empty-reply": ({"messages": turns("a", "")}, {"messages": turns("a", "b")}),
        "foreign-marker": ({"messages": turns("[INST] a", "b")}, {"messages": turns("a", "b")}),
        "result-without-call": (
            {"messages": [*turns("a"), RESULT]},
            {"messages": [*turns("a"), CALL, RESULT]},
        ),
    },
)

GOOD = {"messages": turns("a", "b")}
ASKED = {"prompt": turns("a"), "completion": turns("a", "b")[1:]}
pairs(
    lambda rows, **options: tokviz.audit_dataset(load("demo"), rows, **options),
    {
        "nothing-trained": ({"rows": [GOOD], "max_length": 3}, {"max_length": 100}),
        "bad-row": ({"rows": [GOOD, {"messages": []}]}, {"rows": [GOOD]}),
        "media-mismatch": (
            {"rows": [GOOD | {"image": "a.png"}]},
            {"rows": [{"messages": turns("<image>a", "b"), "image": "a.png"}]},
        ),
        "duplicate-row": ({"rows": [GOOD, GOOD]}, {"rows": [GOOD]}),
        "trainer-differs": ({"rows": [GOOD | {"prompt": "a"}]}, {"rows": [GOOD]}),
        "chosen-is-rejected": (
            {
                "rows": [{"chosen": turns("a", "b c"), "rejected": turns("a", "b d")}],
                "max_length": 5,
            },
            {"max_length": 100},
        ),
        "pair-prompts-differ": (
            {"rows": [{"chosen": turns("a", "b"), "rejected": turns("c", "d")}]},
            {"rows": [{"chosen": turns("a", "b"), "rejected": turns("a", "d")}]},
        ),
        "empty-prompt": ({"rows": [{"messages": turns("", "b")}]}, {"rows": [GOOD]}),
        "prompt-repeated": ({"rows": [ASKED | {"completion": turns("a", "b")}]}, {"rows": [ASKED]}),
        "answer-is-no-reply": ({"rows": [ASKED | {"completion": turns("b")}]}, {"rows": [ASKED]}),
    },
)


@case("data-converted")
def _(_, folder):
    before = tokviz.audit_dataset(
        load("demo"),
        [{"question": "a", "answer": " b"}],
        keep=folder / "k.jsonl",
        keep_as="messages",
    )
    return before, tokviz.audit_dataset(load("demo"), folder / "k.jsonl")


@case("checks-unfinished")
def _(_, folder):
    from tokviz.chat import pool
    from tokviz.chat.sandbox import worker

    def with_a_limit(seconds):
        clock = iter(range(10**6)).__next__  # each rendering takes a second
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(worker, "_SLOW_CPU_SECONDS", 0)
            patch.setattr(
                pool,
                "lay_out",
                lambda jobs: [worker.answer(each, seconds, 1000, clock) for each in jobs],
            )
            return tokviz.render_chat(load("demo"), turns("a", "b"), template=STARTER)

    return with_a_limit(3), with_a_limit(300)


@case("engines-disagree")
def _(_, folder):
    """Before training, and after it."""
    from transformers import PreTrainedTokenizerFast

    as_it_is = PreTrainedTokenizerFast.from_pretrained(SMOL)
    assert (
        as_it_is(STEPS).input_ids == tokviz.tokenize(load(SMOL, engine="tokenizer.json"), STEPS).ids
    )
    reference(SMOL).save_pretrained(folder)
    served = tokviz.load(folder, engine="tokenizer.json")
    assert tokviz.tokenize(served, STEPS).ids == reference(SMOL)(STEPS).input_ids
    return tokviz.check_model(SMOL), tokviz.check_model(folder)


HEALTHY = model(trained_rows(1280))
PIPELINE = json.loads(DEMO_FILES["tokenizer.json"])
WITH_EDITS = {
    "never-stops": {CONFIG: {"eos_token_id": 500}},
    "special-ids-disagree": {CONFIG: {"pad_token_id": 5000}},
    "will-not-load": {CONFIG: {"vocab_size": 1250}},
    "templates-differ": {"tokenizer_config.json": {"chat_template": PLAIN}},
    "template-broken": {"chat_template.jinja": STARTER.replace("add_generation_prompt", "false")},
    "bos-missing": WITH_BOS,
    "space-after-special": None,
}


def with_its_edit(code, source, base=None):
    found, theirs = resolve(source), base and resolve(base)
    before = check_source(found, theirs)
    (edit,) = (each.edit for each in before.findings if each.code == code)
    assert code == "prompts-differ" or any(
        edit.sentence in each.message for each in before.findings
    )
    return before, check_source(Edited(found, found.read(), [edit]), theirs)


@case(*WITH_EDITS)
def _(code, folder):
    if code == "space-after-special":
        from tests.support import mistral_file

        settings = {"tokenizer_class": "LlamaTokenizer", "legacy": True}
        files = configured({"tokenizer.model": mistral_file("tokenizer.model.v1")}, **settings)
        return with_its_edit(code, folder_with(folder, files))
    return with_its_edit(code, folder_with(folder, edited(HEALTHY, WITH_EDITS[code])))


IN_A_GGUF = {
    "pre-tokenizer-missing": {"pre": None},
    "ids-differ": {"add_bos_token": True, "bos_token_id": 0},
    "special-tokens-differ": {"eos_token_id": 0},
    "prompts-differ": {"template": WITH_EOS},
}


@case(*IN_A_GGUF)
def _(code, folder):
    return with_its_edit(
        code, of_demo(folder / "m.gguf", trained_rows(1280), **IN_A_GGUF[code]), "demo"
    )


TOKENIZER_CONFIG = "tokenizer_config.json"
LOWER = {"tokenizer.json": {"normalizer": {"type": "Lowercase"}}}
MOVED = PIPELINE["model"] | {"vocab": PIPELINE["model"]["vocab"] | {"a": 1250}}
BY_HAND = {
    # The fault, and the edits that its sentence asks for.
    "id-beyond-embeddings": (model(trained_rows(1000), vocab_size=1000), HEALTHY),
    "added-id-moves": (
        edited(HEALTHY, {"added_tokens.json": {"<gap>": 1270}}),
        edited(HEALTHY, {"added_tokens.json": {"<gap>": 1200}}),
    ),
    "pad-is-eos": (edited(HEALTHY, {TOKENIZER_CONFIG: {"pad_token": "<|im_end|>"}}), HEALTHY),
    "setting-ignored": (
        edited(HEALTHY, {TOKENIZER_CONFIG: {"auto_map": ["own.Own", None]}}),
        HEALTHY,
    ),
    "tokens-moved": (edited(HEALTHY, {"tokenizer.json": {"model": MOVED}}), HEALTHY),
    "stages-differ": (edited(HEALTHY, LOWER), HEALTHY),
    "tokens-added": (edited(HEALTHY, {TOKENIZER_CONFIG: {"pad_token": "[PAD]"}}), HEALTHY),
}


@case(*BY_HAND)
def _(code, folder):
    return [
        tokviz.check_model(folder_with(folder / str(at), files), base="demo")
        for at, files in enumerate(BY_HAND[code])
    ]


@case("rows-without-tokens")
def _(_, folder):
    base = folder_with(folder / "base", model(trained_rows(1200), vocab_size=1200))
    tuned = folder_with(folder / "tuned", model(trained_rows(1201), vocab_size=1201))
    before, own = tokviz.check_model(tuned, base=base), copy.deepcopy(reference(str(base)))
    own.add_tokens(["<tide>"])
    own.save_pretrained(tuned)
    return before, tokviz.check_model(tuned, base=base)


@case("offsets-wrong")
def _(*_):
    def tokenized(**options):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            ROBERTA, add_prefix_space=True, **options
        )
        return tokviz.tokenize(tokviz.add_tokens(tokenizer, ["<port>"]), "<port>Hull")

    return tokenized(), tokenized(trim_offsets=False)


@case("untrained-token")
def _(_, folder):
    base = folder_with(folder / "base", model(with_twins(END)))
    before = tokviz.check_model(folder_with(folder / "a", adapter(base)))
    given = re.search("LoraConfig “(.*?)”", before.findings[0].message)[1]
    return before, tokviz.check_model(
        folder_with(folder / "b", adapter(base, **eval(f"dict({given})")))
    )


@case("special-token-spelled")
def _(_, folder):
    splitting = tokviz.load(folder_with(folder, configured(DEMO_FILES, split_special_tokens=True)))
    return [tokviz.render_chat(each, turns("a", "b")) for each in (splitting, load("demo"))]


def test_every_code_has_a_case():
    """In the matrix, the healthy conversation is each fault's cure."""
    assert {*CASES, *FAULTS, *OF_A_TRAINER} == CODES


@pytest.mark.parametrize("code", CASES)
def test_following_the_fix_clears_the_finding(code, tmp_path):
    before, after = CASES[code](code, tmp_path)
    assert (code in codes(before), code in codes(after)) == (True, False)
    assert set(codes(after, "warning")) <= set(codes(before, "warning"))
