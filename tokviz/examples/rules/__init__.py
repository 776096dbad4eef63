"""The rules about an example, and about the examples of one row."""

from tokviz.core import rules as tokens
from tokviz.examples.rules import content, labels, masks, rendering

EXAMPLE_RULES = [*rendering.RULES, *content.RULES, *tokens.RULES, *labels.RULES, *masks.RULES]
