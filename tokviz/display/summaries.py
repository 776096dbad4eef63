"""Each result in one sentence."""

from tokviz.datasets.audit import Audit
from tokviz.wording import plural


def audit_verdict(audit: Audit) -> str:
    totals = audit.totals
    rows = plural(totals["conversations"] + totals["bad_lines"], "row")
    if warnings := audit.warnings():
        return f"Mend this before you train: {rows} have {plural(len(warnings), 'kind')} of fault."
    if unknown := totals["mask_unavailable"]:
        return (
            f"No fault was found in {rows}, but the loss mask of {unknown:,} could not be checked."
        )
    return f"No fault was found in {rows}."
