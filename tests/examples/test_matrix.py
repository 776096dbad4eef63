"""One fault gets one finding, in every form of input that can hold it.

Every rule for an example or a row needs a case in `FAULTS`, which is then tried in every form of
`FORMS` and with every template. The forms are made by transformers, and not by tokviz.
"""

import copy
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
from transformers import AutoTokenizer

import tokviz
from tests.support import (
    SMOL,
    codes,
    configured,
    folder_with,
    mistral_file,
    reference,
    trl_templates,
)
from tokviz.core.objects import as_tokenizer
from tokviz.examples.rules import EXAMPLE_RULES, records
from tokviz.ui.examples.chats import CONVERSATIONS

QUESTION, REPLY = "When is the next low tide?", "It is at six in the morning."
MAX_LENGTH = 512
# The template, its BOS, the token that ends a reply, and its other markers.
TEMPLATES = {
    "qwen2_5": (None, "<|im_end|>", ["<|im_start|>", "<tool_call>", "</tool_call>"]),
    "llama3": ("<|begin_of_text|>", "<|eot_id|>", ["<|start_header_id|>", "<|end_header_id|>"]),
    "gemma": ("<bos>", "<end_of_turn>", ["<start_of_turn>"]),
}


@cache
def tokenizer_for(template):
    """Gemma's has a SentencePiece vocabulary, and the others a byte-level one."""
    if template == "gemma":
        with tempfile.TemporaryDirectory() as folder:
            files = {"tokenizer.model": mistral_file("tokenizer.model.v1")}
            files = configured(files, tokenizer_class="LlamaTokenizer", legacy=False)
            tokenizer = AutoTokenizer.from_pretrained(folder_with(Path(folder), files))
    else:
        tokenizer = copy.deepcopy(reference(SMOL))
    bos, eos, markers = TEMPLATES[template]
    tokenizer.name_or_path, tokenizer.chat_template = "", trl_templates()[template]
    tokenizer.add_special_tokens({"eos_token": eos, "pad_token": "<|pad|>"})
    tokenizer.add_tokens(["<|endoftext|>", *markers], special_tokens=True)
    if bos:
        tokenizer.add_special_tokens({"bos_token": bos})
        tokenizer.add_bos_token = True
    return tokenizer


def same(value, _=None):
    return value


class Case(NamedTuple):
    """In the texts, {eos} and {bos} stand for the template's own, and {chat} for its output."""

    question: str = QUESTION
    reply: str = REPLY
    messages: Callable = same
    template: Callable = same
    options: dict = {}  # noqa: RUF012
    """For the template. Only messages can hold them."""
    text: Callable | None = None
    """It changes the prompt and the completion, after the template has written them."""
    columns: Callable | None = None
    """It changes the IDs, the labels and the attention mask."""
    row: Callable | None = None
    """It changes a row whose prompt and completion are messages."""
    only_with: tuple = tuple(TEMPLATES)
    but_not_in: tuple = ()


class Input:
    def __init__(self, template, case):
        self.case, self.theirs = case, tokenizer_for(template)
        self.template = case.template(self.theirs.chat_template)
        ours = replace(as_tokenizer(self.theirs), chat_templates={"default": self.template})
        self.ours = ours.with_max_length(MAX_LENGTH)
        chat = self.written([{"role": "user", "content": QUESTION}], add_generation_prompt=True)
        tokens = {"{eos}": self.theirs.eos_token, "{bos}": self.theirs.bos_token, "{chat}": chat}
        texts = [case.question, case.reply]
        for name, token in tokens.items():
            texts = [text.replace(name, token) for text in texts]
        roles = zip(["user", "assistant"], texts, strict=True)
        self.messages = case.messages([{"role": role, "content": text} for role, text in roles])

    def written(self, messages, **options):
        return self.theirs.apply_chat_template(
            messages, chat_template=self.template, tokenize=False, **options
        )

    def halves(self):
        prompt = self.written(self.messages[:-1], add_generation_prompt=True)
        whole = self.written(self.messages)
        prompt = prompt if whole.startswith(prompt) else whole
        return (self.case.text or same)(
            (prompt, whole.removeprefix(prompt).rstrip("\n")), self.theirs
        )

    def strings(self):
        """Without the BOS that the tokenizer will add."""
        prompt, completion = self.halves()
        return prompt.removeprefix(
            self.theirs.bos_token if self.theirs.add_bos_token else ""
        ), completion

    def columns(self):
        prompt, completion = self.halves()
        start, ids = self.theirs([prompt, prompt + completion], add_special_tokens=False).input_ids
        labels = [token if at >= len(start) else -100 for at, token in enumerate(ids)]
        columns = {"input_ids": ids, "labels": labels, "attention_mask": [1] * len(ids)}
        return (self.case.columns or same)(columns, self.theirs)

    def split(self):
        return (self.case.row or same)(
            {"prompt": self.messages[:-1], "completion": self.messages[-1:]}
        )

    def audited(self, row):
        return tokviz.audit_dataset(self.ours, [row])

    def after_a_healthy_row(self):
        """An audit's rules do not look at a row that seems to be like an earlier one."""
        turns = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "So."}]
        row = as_a_row(self)
        return tokviz.audit_dataset(self.ours, [row | {"messages": turns}, row])


class Form(NamedTuple):
    holds: tuple
    """The fields of a case that it can hold, beside the messages and the template."""
    check: Callable


def as_a_row(given):
    variables = {name: value for name, value in given.case.options.items() if name != "tools"}
    return {
        "messages": given.messages,
        "tools": given.case.options.get("tools"),
        "chat_template_kwargs": variables,
    }


FORMS = {
    "render_chat": Form(
        ("options",), lambda it: tokviz.render_chat(it.ours, it.messages, **it.case.options)
    ),
    "messages": Form(("options",), lambda it: it.audited(as_a_row(it))),
    "second row": Form(("options",), Input.after_a_healthy_row),
    "completion": Form(("row",), lambda it: it.audited(it.split())),
    "strings": Form(
        ("text",),
        lambda it: it.audited(dict(zip(["prompt", "completion"], it.strings(), strict=True))),
    ),
    "text": Form(("text",), lambda it: it.audited({"text": "".join(it.strings())})),
    "IDs": Form(("text", "columns"), lambda it: it.audited(it.columns())),
    "check_batch": Form(("text", "columns"), lambda it: tokviz.check_batch(it.ours, it.columns())),
}
WRITTEN_OUT = ("strings", "text", "IDs", "check_batch")
WITH_A_BOS = ("llama3", "gemma")
CALL = CONVERSATIONS["A tool call"]


def labels(change):
    return lambda columns, _: columns | {"labels": change(columns["input_ids"], columns["labels"])}


def padded(columns, tokenizer, label):
    more = {"input_ids": tokenizer.pad_token_id, "labels": label, "attention_mask": 0}
    return {
        name: [*values, more[name]] for name, values in columns.items() if more[name] is not None
    }


def respelled(columns, ids):
    """The last word of the reply is replaced."""
    more = {"input_ids": ids, "labels": ids, "attention_mask": [1] * len(ids)}
    return {name: [*values[:-1], *more[name], values[-1]] for name, values in columns.items()}


def calling(arguments):
    call = {"type": "function", "function": {"name": "tide", "arguments": arguments}}
    return lambda messages: [messages[0], messages[1] | {"tool_calls": [call]}]


def answers(row, **more):
    return {
        "prompt": row["prompt"],
        "chosen": row["completion"],
        "rejected": row["completion"],
    } | more


FAULTS = {
    "foreign-marker": [Case(question=f"[INST] {QUESTION} [/INST]")],
    "empty-reply": [Case(reply="")],
    "empty-prompt": [Case(question="")],
    "python-repr": [Case(reply=" [{'type': 'text', 'text': 'At six.'}]")],
    "over-max-length": [Case(reply="tide " * 9000 + "over")],
    "special-token-in-text": [
        Case(reply="At six.<|endoftext|>Or so."),
        Case(reply="At six.{eos}Or so."),
        Case(question="{chat}"),
        Case(
            reply="At six.{eos}",
            messages=lambda both: [*both, both[0], both[0] | {"role": "assistant"}],
        ),
    ],
    "unknown-role": [
        Case(
            messages=lambda both: [both[0], {"role": "critic", "content": "No."}, *both],
            only_with=("llama3",),
        )
    ],
    "boundary-merge": [
        Case(reply="\n    At six.", only_with=("qwen2_5",)),
    ],
    "nothing-trained": [
        Case(columns=labels(lambda ids, _: [-100] * len(ids))),
        Case(question="tide " * 9000, but_not_in=("text", "check_batch")),  # those train or keep it
    ],
    "stop-token-not-trained": [
        Case(columns=labels(lambda _, given: [*given[:-1], -100])),
        Case(columns=lambda columns, _: {name: values[:-1] for name, values in columns.items()}),
    ],
    "mask-misplaced": [
        Case(columns=labels(lambda _, given: [*given[:-4], -100, -100, *given[-2:]]))
    ],
    "prompt-trained": [Case(columns=labels(lambda ids, _: ids))],
    "labels-shifted": [Case(columns=labels(lambda _, given: [*given[1:], -100]))],
    "labels-unaligned": [Case(columns=labels(lambda _, given: given[1:]))],
    "padding-trained": [Case(columns=lambda columns, own: padded(columns, own, own.pad_token_id))],
    "right-padded": [
        Case(columns=lambda columns, own: padded(columns, own, None), but_not_in=("IDs",))
    ],
    "unknown-id": [Case(columns=lambda columns, _: respelled(columns, [10**6]))],
    "not-canonical": [
        Case(
            columns=lambda columns, own: respelled(columns, own.convert_tokens_to_ids(list("the")))
        )
    ],
    "double-bos": [Case(template=lambda source: "{{ bos_token }}" + source, only_with=WITH_A_BOS)],
    "double-eos": [Case(reply="At six.{eos}", only_with=("llama3",))],
    "inner-bos": [Case(question="When is {bos} low tide?", only_with=WITH_A_BOS)],
    "bos-missing": [  # for a string, the tokenizer adds it
        Case(
            template=lambda source: source.replace("bos_token", "''"),
            only_with=WITH_A_BOS,
            but_not_in=("strings", "text"),
        )
    ],
    "marker-not-a-token": [
        Case(template=lambda source: source + "{{ '<|seal|>' if not add_generation_prompt }}")
    ],
    "message-dropped": [
        Case(messages=calling({"port": "Bergen"}), only_with=WITH_A_BOS, but_not_in=WRITTEN_OUT)
    ],
    "text-injected": [Case(only_with=("qwen2_5",), but_not_in=WRITTEN_OUT)],
    "escaped-twice": [
        Case(messages=calling('{"port": "Bergen"}'), only_with=("qwen2_5",), but_not_in=WRITTEN_OUT)
    ],
    "null-in-tools": [
        Case(messages=calling({"port": None}), only_with=("qwen2_5",), but_not_in=WRITTEN_OUT)
    ],
    "result-without-call": [
        Case(
            messages=lambda both: [both[0], CALL.messages[2], both[1]],
            only_with=("qwen2_5",),
            but_not_in=WRITTEN_OUT,
        )
    ],
    "not-prefix-stable": [
        Case(template=lambda source: "{{ messages | length }}" + source, but_not_in=WRITTEN_OUT)
    ],
    "prompt-opens-reasoning": [
        Case(
            template=lambda source: source + "{{ '<think>' if add_generation_prompt }}",
            but_not_in=WRITTEN_OUT,
        )
    ],
    "tools-ignored": [Case(options={"tools": CALL.tools}, only_with=WITH_A_BOS)],
    "variable-unused": [Case(options={"mood": "calm"})],
    "media-mismatch": [Case(question="<image><image>", row=lambda row: row | {"image": "a.png"})],
    "bad-row": [Case(row=lambda row: row | {"completion": None})],
    "trainer-differs": [Case(row=lambda row: row | {"prompt": QUESTION})],
    "chosen-is-rejected": [Case(row=answers)],
    "pair-prompts-differ": [
        Case(
            row=lambda row: {
                "chosen": row["prompt"] + row["completion"],
                "rejected": [{"role": "user", "content": "Why?"}, *row["completion"]],
            }
        )
    ],
    "prompt-repeated": [
        Case(
            row=lambda row: row | {"completion": row["prompt"] + row["completion"]},
            only_with=("qwen2_5",),
        )
    ],
    "answer-is-no-reply": [
        Case(
            row=lambda row: row | {"completion": [{"role": "user", "content": "Why?"}]},
            only_with=("qwen2_5",),
        )
    ],
}
OF_NO_CONVERSATION = {
    # These need another tokenizer, an encoder or a slow machine. See tests/app/test_one_answer.py.
    *("engines-disagree", "setting-ignored", "special-token-spelled", "checks-unfinished"),
    *("text-lost", "tag-repeated", "truncated", "text-changed"),
}


def cells():
    for code, cases in FAULTS.items():
        for number, case in enumerate(cases):
            needs = {name for name in ("options", "text", "columns", "row") if getattr(case, name)}
            for form in FORMS:
                if needs <= set(FORMS[form].holds) and form not in case.but_not_in:
                    for template in case.only_with:
                        yield pytest.param(
                            code, case, form, template, id=f"{code}-{number}-{form}-{template}"
                        )


def test_every_rule_has_a_case():
    assert {*FAULTS, *OF_NO_CONVERSATION, "offsets-wrong"} == {
        rule.code for rule in (*EXAMPLE_RULES, *records.RULES)
    }


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("form", FORMS)
def test_the_healthy_conversation_raises_no_warning(form, template):
    result = FORMS[form].check(Input(template, Case()))
    gaps = [gap for gap in getattr(result, "not_checked", []) if "weights were not read" not in gap]
    assert (codes(result, "warning"), gaps) == ([], [])


@pytest.mark.parametrize(("code", "case", "form", "template"), list(cells()))
def test_a_fault_is_named_in_every_form_that_can_hold_it(code, case, form, template):
    (rule,) = (rule for rule in (*EXAMPLE_RULES, *records.RULES) if rule.code == code)
    assert code in codes(FORMS[form].check(Input(template, case)), rule.level)
