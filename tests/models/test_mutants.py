"""Break healthy files in seeded ways, and keep the mutants that really load or render differently.

With its base every one must be named. `--sweeps -rP -n0` shows the share named without.
"""

import json
import random
import re
from collections import Counter

import numpy as np
import pytest
from safetensors.numpy import save

import tokviz
from tests.chat.test_real_templates import CONVERSATIONS
from tests.mock_hub import DEMO_FOLDER
from tests.models.checkpoints import WITH_BOS, demo_model, edited
from tests.support import folder_with, reference, trl_templates
from tokviz.models.differences import PROBES

pytestmark = pytest.mark.slow

_OUTPUT = re.compile(r"\{\{.*?\}\}", re.DOTALL)


def kinds(check):
    return {(finding.code, finding.problem) for finding in check.findings}


def kinds_or_error(folder, base):
    try:
        return kinds(tokviz.check_model(folder, base=base))
    except tokviz.TokvizError as error:
        return {str(error)}


def shares(healthy, mutants, loaded, folder):
    """`loaded` gives what transformers makes of a folder. One that it refuses is loud already."""
    base = folder_with(folder / "base", healthy)
    expected, usual, named = loaded(base), kinds(tokviz.check_model(base)), Counter()
    assert kinds(tokviz.check_model(base, base=base)) == usual
    for number, (what, files) in enumerate(mutants):
        mutant = folder_with(folder / str(number), healthy | files)
        try:
            if loaded(mutant) == expected:
                continue
        except Exception:
            continue
        alone, compared = (kinds_or_error(mutant, given) - usual for given in (None, base))
        named.update(kept=1, alone=bool(alone))
        assert compared, what
    print(f"{named['alone']} of {named['kept']} named without a base")
    assert named["kept"] >= 8
    return named["alone"] / named["kept"]


def template_mutants(template, generator):
    for _ in range(24):
        lines, outputs = template.split("\n"), list(_OUTPUT.finditer(template))
        first, second = sorted(generator.sample(outputs, 2), key=re.Match.start)
        at = generator.randrange(len(lines))
        yield generator.choice(
            [
                (f"line {at}", "\n".join(lines[:at] + lines[at + 1 :])),
                (first[0], template[: first.start()] + template[first.end() :]),
                (
                    f"{first[0]} and {second[0]}",
                    template[: first.start()]
                    + second[0]
                    + template[first.end() : second.start()]
                    + first[0]
                    + template[second.end() :],
                ),
            ]
        )


@pytest.mark.sweep
@pytest.mark.parametrize("family", ["qwen2_5", "llama3_1"])
def test_templates(family, tmp_path):
    def prompts(folder):
        template = (folder / "chat_template.jinja").read_text(encoding="utf-8")
        return [
            reference(str(DEMO_FOLDER)).apply_chat_template(
                messages[:count],
                tools=tools,
                chat_template=template,
                tokenize=False,
                add_generation_prompt=count is not None,
            )
            for messages, tools in CONVERSATIONS.values()
            for count in (None, -1)
        ]

    template = trl_templates()[family]
    mutants = (
        (what, {"chat_template.jinja": text})
        for what, text in template_mutants(template, random.Random(0))
    )
    assert (
        shares(demo_model() | {"chat_template.jinja": template}, mutants, prompts, tmp_path) > 0.3
    )


def tokenizer_mutants(files, generator):
    for key in ("post_processor", "pre_tokenizer", "decoder", "added_tokens"):
        pipeline = json.loads(files["tokenizer.json"]) | {
            key: [] if key == "added_tokens" else None
        }
        yield key, {"tokenizer.json": json.dumps(pipeline)}
    for key in json.loads(files["tokenizer_config.json"]):
        config = json.loads(files["tokenizer_config.json"])
        del config[key]
        yield key, {"tokenizer_config.json": json.dumps(config)}
    for number in range(15):
        pipeline = json.loads(files["tokenizer.json"])
        vocabulary, merges = pipeline["model"]["vocab"], pipeline["model"]["merges"]
        first, second = generator.sample(list(vocabulary)[3:], 2)
        if number % 3 == 0:
            first = merges.pop(generator.randrange(len(merges)))
        elif number % 3 == 1:
            vocabulary[first], vocabulary[second] = vocabulary[second], vocabulary[first]
        else:
            vocabulary[first] = vocabulary[second]
        yield (number % 3, first), {"tokenizer.json": json.dumps(pipeline)}


@pytest.mark.sweep
def test_tokenizer_files(tmp_path):
    from transformers import AutoTokenizer

    healthy = edited(demo_model(), WITH_BOS)
    words = [reference(str(DEMO_FOLDER)).decode([token]) for token in range(1200)]

    def ids(folder):
        tokenizer = AutoTokenizer.from_pretrained(folder)
        return tokenizer([*PROBES, *words]).input_ids, tokenizer.eos_token_id

    assert shares(healthy, tokenizer_mutants(healthy, random.Random(0)), ids, tmp_path) > 0.2


SETTINGS = {
    "architectures": ["LlamaForCausalLM"],
    "hidden_size": 64,
    "num_attention_heads": 4,
    "num_hidden_layers": 3,
    "tie_word_embeddings": False,
    "rope_theta": 100_000.0,
    "rms_norm_eps": 1e-5,
    "max_position_embeddings": 8192,
}
PARTS = [f"self_attn.{name}_proj" for name in "qkvo"] + [
    f"mlp.{name}_proj" for name in ("up", "down", "gate")
]


def llama(seed=0):
    shapes = {"model.embed_tokens": (1280, 64), "lm_head": (1280, 64), "model.norm": (64,)}
    for layer in range(3):
        shapes |= {f"model.layers.{layer}.{part}": (64, 64) for part in PARTS}
        shapes |= {
            f"model.layers.{layer}.{norm}_layernorm": (64,) for norm in ("input", "post_attention")
        }
    generator = np.random.default_rng(seed)
    return {
        f"{name}.weight": generator.normal(len(shape) == 1, 0.1, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


def checkpoint_mutants(healthy, generator):
    for prefix in ("_orig_mod.", "module.", "base_model.model."):
        yield (
            prefix,
            {
                "model.safetensors": save(
                    {prefix + name: values for name, values in llama().items()}
                )
            },
        )
    for key in list(SETTINGS)[1:]:
        config = json.loads(healthy["config.json"])
        del config[key]
        yield key, {"config.json": json.dumps(config)}
    for number in range(32):
        tensors = llama()
        first = generator.choice(list(tensors))
        second = generator.choice(
            [
                name
                for name in tensors
                if name != first and tensors[name].shape == tensors[first].shape
            ]
        )
        if number % 4 == 0:
            del tensors[first]
        elif number % 4 == 1:
            tensors[first], tensors[second] = tensors[second], tensors[first]
        else:
            tensors[first][:] = (np.nan, 0)[number % 2]
        yield (number % 4, first), {"model.safetensors": save(tensors)}


def test_checkpoints(tmp_path):
    from transformers import AutoConfig

    def weights(folder):
        config = AutoConfig.from_pretrained(folder).to_dict() | {"_name_or_path": ""}
        return config, (folder / "model.safetensors").read_bytes()

    healthy = demo_model(**SETTINGS) | {"model.safetensors": save(llama())}
    assert shares(healthy, checkpoint_mutants(healthy, random.Random(0)), weights, tmp_path) > 0.3


def test_a_model_that_was_only_trained_is_no_mutant(tmp_path):
    moved = {name: values + llama(1)[name] - (values.ndim == 1) for name, values in llama().items()}
    base, tuned = (
        folder_with(tmp_path / name, demo_model(**SETTINGS) | {"model.safetensors": save(tensors)})
        for name, tensors in (("base", llama()), ("tuned", moved))
    )
    assert tokviz.check_model(tuned, base=base).verdict.startswith(
        "No fault was found in the tokenizer, the template, the embeddings and a sample of each "
        "tensor of"
    )
