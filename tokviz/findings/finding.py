"""What a rule finds, as data."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from tokviz.findings.edits import Edit
from tokviz.wording import line_and_column, visible

Level = Literal["note", "warning"]
Scope = Literal["row", "batch", "setup"]
"""What a finding is about. One about the batch, or the tokenizer and template, is said once."""
Span = tuple[int, int]


@dataclass(frozen=True)
class Place:
    """Where a finding is. A part that does not apply is None."""

    words: str = ""
    span: Span | None = None
    """The start and the end in the text, in characters."""
    side: str | None = None
    """Which of two compared texts: "A" or "B"."""
    row: int | None = None
    """The row of a dataset or a batch, counted from 1, as `line` and `message` are."""
    file: str | None = None
    line: int | None = None
    message: int | None = None
    key: str | None = None
    """A key in `file`, a column, or the name of a setting."""
    template_line: int | None = None

    @classmethod
    def in_text(cls, text: str, span: Span) -> "Place":
        return cls(line_and_column(text, span[0]), span)

    @classmethod
    def in_file(cls, file: str, key: str | None = None) -> "Place":
        return cls(f"{file}, {key}" if key else file, file=file, key=key)


@dataclass(frozen=True)
class Finding:
    code: str
    level: Level
    headline: str
    problem: str
    fix: str
    place: Place
    scope: Scope = "row"
    edit: Edit | None = field(default=None, compare=False)
    """The change to a file that fixes it, if there is one."""
    message: str = field(init=False)
    where: str = field(init=False)
    span: Span | None = field(init=False)

    def __post_init__(self) -> None:
        """These are fields, so that they are in its JSON too."""
        message, place = f"{self.problem} {self.fix}", self.place
        vars(self).update(message=message, where=place.words, span=place.span)

    @property
    def kind(self) -> tuple[Level, str]:
        return self.level, self.code

    def within(self, outer: str, **parts: Any) -> "Finding":
        """The same, in a larger place, such as a row of a file."""
        words = ", ".join(filter(None, [outer, self.where]))
        return replace(self, place=replace(self.place, words=words, **parts))

    def as_line(self, where: str) -> str:
        return visible(f"{self.level}: {self.code} ({where}): {self.message}")

    def __str__(self) -> str:
        return self.as_line(self.where)


class Fault(NamedTuple):
    """What a rule's function yields. The rule adds its code, its headline and its level."""

    problem: str
    place: Place
    fix: str = ""
    """By default it is the rule's."""
    is_note: bool = False
    """Whether this is the harmless case that the rule's `note_if` describes."""
    scope: Scope | None = None
    """If it is not the rule's."""
    edit: Edit | None = None

    @classmethod
    def to_edit(
        cls, problem: str, edit: Edit, choice: str = "", *, is_note: bool = False
    ) -> "Fault":
        """`choice` says when to make an edit that is not always right."""
        key = edit.key.removeprefix("text_config.") if edit.key else "chat_template"
        fix = f"{choice} {edit.sentence}".lstrip()
        return cls(problem, Place.in_file(edit.file, key), fix, is_note, edit=edit)


class NotChecked(Exception):
    """Its message is "What: why not". A rule raises it, or yields it if it has run in part."""
