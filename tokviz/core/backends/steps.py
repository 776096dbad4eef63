"""The settings of a stage of a Rust pipeline."""

import json
from typing import Any

GPT_2 = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
DIGITS = {"type": "Digits", "individual_digits": True}


def steps_of(stage: Any) -> list[dict[str, Any]]:
    """As tokenizer.json writes them, with sequences flattened."""

    def flatten(step: dict[str, Any]) -> list[dict[str, Any]]:
        if step["type"] != "Sequence":
            return [step]
        (children,) = (value for value in step.values() if isinstance(value, list))
        return [leaf for child in children for leaf in flatten(child)]

    return [] if stage is None else flatten(json.loads(stage.__getstate__()))


def splitting_of(pipeline: Any) -> list[dict[str, Any]]:
    """The steps of its pre-tokenizer, without what changes only the offsets."""
    return [
        {key: value for key, value in step.items() if key != "trim_offsets"}
        for step in steps_of(pipeline.pre_tokenizer)
    ]
