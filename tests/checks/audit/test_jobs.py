"""Large audits: several processes, and layouts that are borrowed from a row alike."""

import random
from contextlib import nullcontext

import pytest

import tokviz
from tests.support import SMOL, load
from tokviz.chat.sandbox import worker
from tokviz.checks.audit import jobs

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
def test_a_borrowed_layout_is_the_rows_own(template, monkeypatch):
    template = template or load(SMOL).chat_templates["default"]
    borrowed, like = [], worker.like
    monkeypatch.setattr(
        worker, "like", lambda *given: borrowed.append(like(*given)) or borrowed[-1]
    )
    monkeypatch.setattr(worker, "_giving_way_when_slow", nullcontext)
    options = {"add_generation_prompt": False, "continue_final_message": False}
    shared = {}
    for messages in conversations(150):
        job = {
            "template": template,
            "messages": messages,
            "settings": {},
            "variables": [],
            "options": options,
        }
        quick = worker.answer(job | {"may_borrow_layout": True}, 60, 10**6, tails=shared)
        assert quick == worker.answer(job | {"may_borrow_layout": False}, 60, 10**6, tails={})
    assert any(borrowed) or "[:3]" in template or "loop.last" in template


def test_two_jobs_give_what_one_does(monkeypatch, tmp_path):
    monkeypatch.setattr(jobs, "_BATCH_CHARACTERS", 3000)
    started, start = [], jobs._in_processes
    monkeypatch.setattr(jobs, "_in_processes", lambda *given: started.append(1) or start(*given))
    rows = [{"messages": each} for each in conversations(700)]
    rows[650] = {"messages": 3}
    one, two = (
        tokviz.audit_dataset(
            load(SMOL), rows, jobs=count, keep=tmp_path / f"{count}.jsonl", keep_as="ids"
        )
        for count in (1, 2)
    )
    assert started == [1]
    assert (one.totals, one.findings) == (two.totals, two.findings)
    assert one.rows.equals(two.rows)
    assert (tmp_path / "1.jsonl").read_bytes() == (tmp_path / "2.jsonl").read_bytes()
