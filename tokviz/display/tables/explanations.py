"""An explanation as tables."""

import pandas as pd

from tokviz.explore.explain.model_steps import Merge, Step
from tokviz.explore.explain.reasons import spelled
from tokviz.explore.explain.stages import Explanation
from tokviz.wording import quote, visible

_LONGEST_PART = 200
_STAGES_OF_PIECES = ("pre-tokenizer", "model", "post-processor")
_HEADINGS = {
    "rest": "left to match",
    "tried": "longer pieces tried",
    "score": "score (log probability)",
}


def stages_table(found: Explanation) -> pd.DataFrame:
    added = {token.content for token in found.backend.added.values()}

    def shown(stage: str, part: str) -> str:
        is_piece = stage in _STAGES_OF_PIECES and part not in added
        return quote(spelled(found.backend, part) if is_piece else part, _LONGEST_PART)

    rows = [
        (name, components, " ".join(shown(name, part) for part in output))
        for name, components, output in found.stages
    ]
    return pd.DataFrame(rows, columns=["stage", "components", "output"])


def steps_table(found: Explanation) -> pd.DataFrame:
    def shown(piece: str) -> str:
        return visible(spelled(found.backend, piece)).replace(" ", "␣")

    def row(step: Step) -> dict[str, object]:
        if isinstance(step, Merge):
            return {
                "word": shown(step.word),
                "rank": step.rank,
                "merge": f"{shown(step.left)} + {shown(step.right)}",
                "gives": " · ".join(map(shown, step.pieces)),
            }
        return {_HEADINGS.get(name, name): value for name, value in step._asdict().items()}

    return pd.DataFrame(map(row, found.steps))
