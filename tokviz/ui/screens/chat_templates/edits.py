"""Which template a page uses: the tokenizer's own, or the user's edit, which belongs to it."""

from dataclasses import replace

from tokviz import Tokenizer
from tokviz.chat.sandbox.tracing import with_plain_newlines
from tokviz.ui.shell import fields

_MOST_KEPT = 8


def chosen_name(tokenizer: Tokenizer, *, has_tools: bool = False) -> str | None:
    """The user's choice, or else that of transformers."""
    named = tokenizer.chat_templates
    candidates = fields.TEMPLATE_NAME.get(), "tool_use" if has_tools else "", "default", *named
    return next((name for name in candidates if name in named), None)


def settle(tokenizer: Tokenizer, *, has_tools: bool = False) -> None:
    """Before the editor is drawn. Another tokenizer's edit is put aside until that returns."""
    name = replace(tokenizer, origin=replace(tokenizer.origin, added=(), engine=None)).name
    text, owner = _edited(), fields.TEMPLATE_OWNER.get()
    if owner not in ("", name):
        others = dict(entry.partition("\n")[::2] for entry in fields.OTHER_TEMPLATES.get())
        others |= {} if text is None else {owner: text}
        text = others.pop(name, None)
        fields.OTHER_TEMPLATES.set(
            ["\n".join(entry) for entry in others.items()][-fields.MOST_LISTED :]
        )
    own = with_plain_newlines(
        tokenizer.chat_templates.get(chosen_name(tokenizer, has_tools=has_tools) or "", "")
    )
    fields.TEMPLATE_OWNER.set(name)
    fields.TEMPLATE_OFFERED.set(own)
    fields.TEMPLATE_EDITED.set_if_different(own if text is None else text)


def _edited() -> str | None:
    text = fields.TEMPLATE_EDITED.get()
    is_edited = fields.TEMPLATE_EDITED.is_set and text != fields.TEMPLATE_OFFERED.get()
    return text if is_edited else None


def edit_of(tokenizer: Tokenizer) -> str | None:
    """For a page that has no editor."""
    settle(tokenizer)
    return _edited()


def is_edited() -> bool:
    """After `settle`."""
    return _edited() is not None


def named(tokenizer: Tokenizer) -> str | None:
    """None lets transformers choose."""
    name = chosen_name(tokenizer)
    return name if name == fields.TEMPLATE_NAME.get() or name != "default" else None


def current(tokenizer: Tokenizer) -> str | None:
    """After `settle`: the user's own text, or else a name."""
    return fields.TEMPLATE_EDITED.get() if is_edited() else named(tokenizer)


def others() -> list[str]:
    """The names of the other tokenizers that have an edit."""
    return [entry.partition("\n")[0] for entry in fields.OTHER_TEMPLATES.get()]


def use(text: str) -> None:
    """What it replaces can be brought back."""
    earlier = fields.EARLIER_TEMPLATES.get()
    if (present := _edited()) and present not in earlier:
        fields.EARLIER_TEMPLATES.set([*earlier, present][-_MOST_KEPT:])
    fields.TEMPLATE_EDITED.set(text)


def undo() -> None:
    """Step back. The present text goes to the far end, so that no step loses one."""
    if earlier := fields.EARLIER_TEMPLATES.get():
        fields.EARLIER_TEMPLATES.set([*filter(None, [_edited()]), *earlier[:-1]])
        fields.TEMPLATE_EDITED.set(earlier[-1])
