"""A fine-tune of `demo` with the usual faults."""

import json

from tokviz.inputs.uploads import Upload
from tokviz.sources.kinds.demo import Demo


def broken_files() -> tuple[Upload, ...]:
    """It stops on the wrong token, pads with one that has no row, and has a second template."""
    demo = Demo().read()
    stale = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
    ids = {token["content"]: token["id"] for token in demo.pipeline["added_tokens"]}
    configs = {
        "tokenizer_config.json": demo.config("tokenizer_config.json")
        | {"pad_token": "[PAD]", "chat_template": stale},
        "config.json": {
            "model_type": "llama",
            "vocab_size": 1200,
            "eos_token_id": ids["<|endoftext|>"],
        },
        "generation_config.json": {"eos_token_id": ids["<|endoftext|>"]},
    }
    files = demo.files | {name: json.dumps(config).encode() for name, config in configs.items()}
    return tuple(Upload.of(name, data) for name, data in files.items())
