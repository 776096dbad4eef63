"""Text as Markdown that reads as that text, also where Streamlit draws it."""

import re

from tokviz.core.view import Entry

_QUOTED = re.compile(r"“([^\n\r]+?)”(?![^\s.,:;)])")
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit swaps these for emoji, icons, arrows and links even when they are escaped.
_REWRITTEN = re.compile(
    r":(?=[\w+/-]+:|//)|(?<!\S)[-<>~](?=[-=>]{1,2}(?!\S))|(?<=www)(?=\.)|(?<=\w)(?=@[\w-]+\.)"
)
_WORD_JOINER = "\u2060"
_UNSEEN_SPACES = re.compile(r"^ +| +$| {2,}")
_LINE_BREAK = "  \n"


def with_spaces_shown(message: str) -> str:
    """In a quoted excerpt, a space at either end or in a run becomes a sign: “␣a b␣␣c”."""

    def shown(quoted: re.Match[str]) -> str:
        return f"“{_UNSEEN_SPACES.sub(lambda spaces: '␣' * len(spaces[0]), quoted[1])}”"

    return _QUOTED.sub(shown, message)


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
    parts = _QUOTED.split(with_spaces_shown(message))
    return "".join(
        f"“{code(part)}”" if index % 2 else _spaced(part) for index, part in enumerate(parts)
    )


def _spaced(text: str) -> str:
    """Escaped, with the space that it has at either end."""
    before = " " if text.startswith(" ") else ""
    after = " " if text.endswith(" ") else ""
    return before + escape(text) + after


def finding(entry: Entry) -> str:
    found, where = entry
    # Escaped and not as code, where a bracket would end the directive.
    place = f":small[{found.code} · {escape(with_spaces_shown(where))}]"
    return _LINE_BREAK.join(
        [f"**{found.headline}**", sentence(found.problem), f"**Fix:** {sentence(found.fix)}", place]
    )
