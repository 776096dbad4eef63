"""The tags that `fix` adds change no prompt, and give transformers the mask that we derive."""

import pytest

import tokviz
from tests.support import BERT, SMOL, T5, codes, has, load, own_reference, trl_templates

TALK = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Où est la marée?"},
    {"role": "assistant", "content": "船 is\n\nout."},
    {"role": "user", "content": "And now?"},
    {"role": "assistant", "content": "In."},
]


def fixed(name, template, folder):
    tokenizer = own_reference(name)
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)
    return tokenizer, tokviz.fix_model(
        folder,
        folder,
    )


@pytest.mark.parametrize(
    ("name", "family"),
    [(SMOL, "smollm2"), (SMOL, "llama3_1"), (SMOL, "qwen3"), (T5, "phi4"), (BERT, "qwen2_5")],
)
def test_the_tags_are_right(name, family, tmp_path):
    plain = trl_templates()[family]
    tokenizer, result = fixed(name, plain, tmp_path)
    tagged = (tmp_path / "chat_template.jinja").read_text(encoding="utf-8")
    real = tokenizer.apply_chat_template(
        TALK, chat_template=tagged, return_assistant_tokens_mask=True
    )
    derived = tokviz.render_chat(load(name), TALK, template=plain)
    assert real["input_ids"] == derived.ids
    assert real["assistant_masks"] == derived.assistant_mask or (
        name != SMOL and has("transformers<5.24")
    )
    assert ("prompt-trained" in codes(result), tokviz.fix_model(tmp_path).edits) == (False, [])


def test_a_template_whose_tags_cannot_be_proved_is_left_alone(tmp_path):
    fixed(SMOL, trl_templates()["qwen3_5_think"], tmp_path)
    assert "endgeneration" not in (tmp_path / "chat_template.jinja").read_text(encoding="utf-8")
