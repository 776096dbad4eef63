"""An explanation as tables."""

import pandas as pd

from tokviz.analysis.explain.model_steps import Merge, Step
from tokviz.analysis.explain.stages import Explanation
from tokviz.wording import quote

_LONGEST_PART = 200
_HEADINGS = {
    "rest": "left to match",
    "tried": "longer pieces tried",
    "score": "score (log probability)",
}


def stages_table(found: Explanation) -> pd.DataFrame:
    rows = [
        (name, components, " ".join(quote(part, _LONGEST_PART) for part in output))
        for name, components, output in found.stages
    ]
    return pd.DataFrame(rows, columns=["stage", "components", "output"])


def steps_table(found: Explanation) -> pd.DataFrame:
    return pd.DataFrame(map(_row, found.steps))


def _row(step: Step) -> dict[str, object]:
    if isinstance(step, Merge):
        merge, gives = f"{step.left} + {step.right}", " · ".join(step.pieces)
        return {"word": step.word, "rank": step.rank, "merge": merge, "gives": gives}
    return {_HEADINGS.get(name, name): value for name, value in step._asdict().items()}
