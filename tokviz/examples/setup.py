"""What a prediction of training assumes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tokviz.chat.render import template_source
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.examples.shapes.columns import check_columns
from tokviz.inputs.json_files import check_plain
from tokviz.lazy import cached_property

LOSSES = ("replies", "all")

_CONVERSATIONS = ("messages", "sharegpt", "alpaca")


@dataclass(frozen=True)
class Setup:
    tokenizer: Tokenizer
    template: str | None = None
    variables: Mapping[str, Any] = field(default_factory=dict)
    loss: str = "replies"
    columns: Mapping[str, str] = field(default_factory=dict)
    """The data's name for each of ours."""

    def __post_init__(self) -> None:
        check_plain(self.variables, "The variables")
        check_columns(self.columns)
        if self.loss not in LOSSES:
            raise TokvizError(f'The loss is {self.loss!r}. Give "replies" or "all".')

    def trains_all(self, shape: str) -> bool:
        """The other shapes have a loss of their own."""
        return self.loss == "all" and shape in (*_CONVERSATIONS, "prompt-completion")

    @cached_property
    def with_its_template(self) -> Tokenizer:
        """For rows of IDs, in which the template's markers are looked for."""
        if self.template is None:
            return self.tokenizer
        source = template_source(self.tokenizer, self.template)
        return replace(self.tokenizer, chat_templates={"default": source})

    def about_the_loss(self, shapes: set[str]) -> str:
        """What was assumed for rows of these shapes, and what TRL does by default."""
        assumed = f"Loss: {'every token' if self.loss == 'all' else 'the replies'}."
        if shapes.intersection(_CONVERSATIONS):
            return f"{assumed} TRL trains every token, unless you set assistant_only_loss=True."
        if "prompt-completion" in shapes:
            return (
                f"{assumed} TRL trains the completion, unless you set completion_only_loss=False."
            )
        if "prompt" in shapes:
            return "Loss: none, as prompts alone are for a trainer that generates, such as GRPO."
        return ""
