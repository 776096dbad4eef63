"""What makes a large audit quick changes nothing in it: stand-ins, and the screen."""

import random
from contextlib import nullcontext
from functools import cache

import pytest
from tokenizers import AddedToken

import tokviz
from tests.support import BERT, SMOL, T5, load, trl_templates
from tokviz.chat.sandbox import worker
from tokviz.chat.sandbox.stand_ins import StandIn
from tokviz.checks.audit import summary
from tokviz.examples.from_rows import from_rows
from tokviz.examples.setup import Setup
from tokviz.inputs.rows import numbered

TEXTS = [
    "Hi.",
    " a ",
    "",
    "\n",
    "żółw 🦀",
    "a\n\nb ",
    "<|im_end|>",
    "<think>x</think> y",
    "user",
    "/no_think",
    "\n  7 and  8",
    "[INST] a",
    "a </s>",
    "[{'type': 'text', 'text': 'a'}]",
    "&amp;",
    "a\x04b",
    "\x04",
    "<image>",
    "tide " * 110,
]
TURN = "<|im_start|>{{ m.role }}\n%s<|im_end|>\n"
TEMPLATES = [
    "{% for m in messages %}" + TURN % content + "{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    for content in (
        "{{ m.content }}",
        "{{ m.content | trim }}",
        "{{ m.content | tojson }}",
        "{{ m.content[:3] }}",
        "{% if '/no_think' in m.content %}Do not think. {% endif %}{{ m.content }}",
        "{% if loop.last %}<think></think>{% endif %}{{ m.content }}",
        "{% generation %}{{ m.content }}{% endgeneration %}",
        "Say: {% generation %}{{ m.content }}{% endgeneration %}s",
        "{{ '?' if loop.last and 'no_think' in m.content }}{{ m.content }}",
    )
]


def conversations(count):
    pick = random.Random(0)
    for _ in range(count):
        roles = ["system"] * pick.randint(0, 1) + ["user", "assistant"] * pick.randint(1, 2)
        texts = (
            pick.choice(TEXTS) if pick.random() < 0.3 else f"It is {pick.random()}." for _ in roles
        )
        yield [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]


@pytest.mark.parametrize("template", [*TEMPLATES, None], ids=range(len(TEMPLATES) + 1))
def test_a_stand_ins_layout_is_the_rows_own(template, monkeypatch):
    assert stand_ins_used(template or load(SMOL).chat_templates["default"], monkeypatch) or (
        "[:3]" in template
    )


@pytest.mark.sweep
def test_so_it_is_in_trls_templates(monkeypatch):
    used = [stand_ins_used(template, monkeypatch, 40) for template in trl_templates().values()]
    assert sum(map(bool, used)) > 0.8 * len(used)


def stand_ins_used(template, monkeypatch, count=150):
    monkeypatch.setattr(worker, "_giving_way_when_slow", nullcontext)
    options, used = {"add_generation_prompt": False, "continue_final_message": False}, 0
    for number, messages in enumerate(conversations(count)):
        job = {
            "template": template,
            "messages": messages,
            "settings": {"bos_token": "<s>", "eos_token": "</s>"},
            "variables": [],
            "options": options,
            "prompt_messages": (len(messages) - 1) * (number % 2),
        }
        if isinstance(quick := worker.answer(job | {"is_a_row": True}, 60, 10**6), StandIn):
            own = worker.answer(job, 60, 10**6).without_origins()
            assert quick.filled_with(messages)._replace(stand_in=None) == own
            used += 1
    return used


SHAPES = {
    "messages": lambda messages: {"messages": messages},
    "completion": lambda messages: {"prompt": messages[:-1], "completion": messages[-1:]},
    "prompt": lambda messages: {"prompt": messages[:-1]},
    "preference": lambda messages: {
        "prompt": messages[:-1],
        "chosen": messages[-1:],
        "rejected": [{"role": "assistant", "content": "It is not."}],
    },
}


@cache
def with_the_markers(source):
    markers = [AddedToken(marker, special=True) for marker in ("<|im_start|>", "<|im_end|>")]
    return load(source) if source == SMOL else tokviz.add_tokens(load(source), markers)


def rows_screened(source, template, shape, count=60, **options):
    """How many the rules did not look at. Each must have the outcomes that they give it."""
    setup = Setup(with_the_markers(source).with_max_length(100), template, **options)
    rows = numbered(map(SHAPES[shape], conversations(count)))
    records = from_rows(setup, list(enumerate(rows, 1)))
    found = list(summary.summaries_of(setup.tokenizer, summary.Wanted(), records))
    unseen = sum("outcomes" not in vars(r.examples[0]) for r in records if r.examples)

    def said(outcomes):
        """What is said once for the whole audit may have the words of an earlier row."""
        findings = [f if f.scope == "row" else (f.kind, f.place.key) for f in outcomes.findings]
        return list(dict.fromkeys(findings)), outcomes.checked, outcomes.skips

    assert [said(row.outcomes) for row in found] == [said(record.outcomes) for record in records]
    return unseen


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("source", [SMOL, BERT, T5])
def test_the_screen_changes_no_outcome(source, shape):
    assert sum(rows_screened(source, template, shape) for template in TEMPLATES) > 20


@pytest.mark.sweep
@pytest.mark.parametrize("shape", SHAPES)
def test_nor_in_trls_templates(shape):
    assert (
        sum(rows_screened(SMOL, template, shape, 30) for template in trl_templates().values()) > 100
    )


def test_nor_when_every_token_is_trained():
    assert rows_screened(SMOL, None, "messages", 120, loss="all") > 20


@pytest.mark.parametrize(
    ("code", "reply"),
    [
        ("engines-disagree", "So:\n  7"),
        ("not-prefix-stable", "Do /no_think"),
        ("text-lost", "a\x04"),
    ],
)
def test_a_fault_is_found_in_row_601(code, reply):
    def row(reply):
        turns = zip(["user", "assistant"] * 2, ["When?", reply, "Sure?", "Yes."], strict=True)
        return {"messages": [{"role": role, "content": text} for role, text in turns]}

    rows = [row(f"At {hour}.") for hour in range(600)]
    healthy = tokviz.audit_dataset(load(SMOL), rows, template=TEMPLATES[-1])
    faulty = tokviz.audit_dataset(load(SMOL), [*rows, row(reply)], template=TEMPLATES[-1])
    assert {f.code for f in faulty.findings} - {f.code for f in healthy.findings} == {code}


def codes_of(rows, **options):
    return tokviz.audit_dataset(load(SMOL), rows, **options).rows["codes"].tolist()


def test_a_row_is_not_like_one_of_another_shape():
    reply, other = ([{"role": "assistant", "content": text}] for text in ("Hi", "Ho"))
    rows = [{"messages": reply}, {"prompt": [], "completion": other, "label": True}]
    assert codes_of(rows) == [[], ["empty-prompt"]]


@pytest.mark.parametrize("replies", [("Answer: 1", "Two", "Three"), ("Two", "Answer: 1", "Three")])
def test_nor_like_one_whose_reply_begins_as_the_generation_prompt_ends(replies):
    template = TEMPLATES[0].replace("assistant\n{% endif", "assistant\nAnswer:{% endif")
    question = {"role": "user", "content": "Why?"}
    rows = [{"messages": [question, {"role": "assistant", "content": text}]} for text in replies]
    audit = tokviz.audit_dataset(load(SMOL), rows, template=template)
    assert audit.report.outcomes.counts["note", "not-prefix-stable"] == 2
