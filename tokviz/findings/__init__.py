"""Findings, the rules that raise them, and the report that sums them up."""

from tokviz.findings.edits import Edit
from tokviz.findings.finding import Fault, Finding, NotChecked, Place, Span
from tokviz.findings.report import Outcomes, Report
from tokviz.findings.rules import Faults, Rule, RuleSet, run

__all__ = [
    "Edit",
    "Fault",
    "Faults",
    "Finding",
    "NotChecked",
    "Outcomes",
    "Place",
    "Report",
    "Rule",
    "RuleSet",
    "Span",
    "run",
]
