"""Findings, the rules that raise them, and the report that sums them up."""

from tokviz.findings.rules import Check as Check
from tokviz.findings.rules import Fault as Fault
from tokviz.findings.rules import Finding as Finding
from tokviz.findings.rules import NotChecked as NotChecked
from tokviz.findings.rules import Outcomes as Outcomes
from tokviz.findings.rules import Place as Place
from tokviz.findings.rules import RuleSet as RuleSet
from tokviz.findings.rules import Span as Span
from tokviz.findings.rules import registry as registry
