"""What a model's files ask for, and the tokenizer that we build from them does not do."""

import re
from collections.abc import Iterator

from tokviz.core.tokenizer import IgnoredSetting, Tokenizer
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.confinement import removed_settings
from tokviz.wording import quote

_CONFIG = "tokenizer_config.json"


def ignored_settings(
    checkpoint: Checkpoint, loaded: Tokenizer, fill_token: str | None, *, is_trusted: bool
) -> Iterator[IgnoredSetting]:
    if checkpoint.has_remote_code:
        problem = (
            "The model has a tokenizer of its own in remote code, which tokviz never runs. These "
            f"IDs are those of {loaded.class_name}."
        )
        fix = "Check them against transformers with trust_remote_code=True."
        yield IgnoredSetting(_CONFIG, "auto_map", problem, fix)
    for key in [] if is_trusted else removed_settings(checkpoint.config(_CONFIG)):
        problem = f"{quote(key)} can name a file, so it is followed only in a folder of your own."
        yield IgnoredSetting(_CONFIG, key, problem, "Save the tokenizer in one, and load that.")
    if fill_token:
        problem = (
            f"transformers rewrites a text with {quote(fill_token)} as a prompt for infilling, and "
            "tokviz does not."
        )
        fix = "To see that prompt, write it as <PRE> start <SUF>end <MID>."
        yield IgnoredSetting(_CONFIG, "fill_token", problem, fix, re.compile(re.escape(fill_token)))
    if "tekken.json" in checkpoint.files:
        problem = (
            "Where mistral-common is installed, transformers uses it for this model. It reads no "
            "special token from text, and builds prompts without the chat template."
        )
        fix = "To get these IDs there, give from_pretrained mistral_format=False."
        yield IgnoredSetting("tekken.json", None, problem, fix, loaded.special_pattern, True)
