"""Text as Markdown that reads as that text, also where Streamlit draws it."""

import re

from tokviz.findings import Finding

_QUOTED = re.compile(r"“([^\n\r]+?)”(?![^\s.,:;)])")
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit swaps these for emoji, icons, arrows and links even when they are escaped.
_REWRITTEN = re.compile(
    r":(?=[\w+/-]+:|//)|(?<!\S)[-<>~](?=[-=>]{1,2}(?!\S))|(?<=www)(?=\.)|(?<=\w)(?=@[\w-]+\.)"
)
_WORD_JOINER = "\u2060"


def escape(text: str) -> str:
    """Markdown that reads as `text`."""
    unmatched = _REWRITTEN.sub(lambda match: match[0] + _WORD_JOINER, " ".join(text.split()))
    return _PUNCTUATION.sub(lambda match: f"\\{match[0]}", unmatched)


def code(text: str) -> str:
    """Markdown that shows one line of text as code."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if text.strip(" ") else ""
    text = text.replace(":material/", f":{_WORD_JOINER}material/")
    return f"{fence}{padding}{text}{padding}{fence}"


def sentence(message: str) -> str:
    """A message as Markdown, with its quoted excerpts as code."""
    parts = _QUOTED.split(message)
    return "".join(
        f"“{code(part)}”" if index % 2 else _spaced(part) for index, part in enumerate(parts)
    )


def _spaced(text: str) -> str:
    """Escaped, with the space that it has at either end."""
    before = " " if text.startswith(" ") else ""
    after = " " if text.endswith(" ") else ""
    return before + escape(text) + after


def finding(found: Finding) -> str:
    parts = [f"**{found.headline}**", found.code, sentence(found.where), sentence(found.message)]
    return " · ".join(parts)
