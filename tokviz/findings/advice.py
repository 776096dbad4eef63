"""Where the fix begins in a finding's message, so that it can be shown on a line of its own."""

import regex

# A message says what happened, and then gives the fix as an order or under a condition.
_OPENINGS = (
    "Add|Append|Change|Check|Choose|Convert|Correct|End|Fill|Fix|Format|Give|Have|Leave|Mark|Mask|"
    "Move|Name|Pad|Pass|Put|Raise|Remove|Render|Replace|Run|Save|Serve|Set|Shorten|Split|Start|"
    r"Store|Tokenize|Train|Try|Use|Write|If|Unless|To|No flag|In \S+, set"
)
_FIX = regex.compile(rf"“[^”]*”(*SKIP)(*FAIL)|(?<=\.) (?=(?:{_OPENINGS})\b)")


def split_off_fix(message: str) -> tuple[str, str]:
    """What happened, and the fix. The fix is empty if the message has none."""
    what_happened, *fix = _FIX.split(message, maxsplit=1)
    return what_happened, "".join(fix)
