"""docs/findings.md, made from the rules."""

from tokviz.findings import Rule, RuleSet

_TOP = """\
# Findings

<!-- Generated from the rules by `python -m tokviz.rules`. Do not edit. -->

A finding says what happened, where, and how to fix it. A *warning* is something that will hurt. A
*note* is a fact about a healthy tokenizer. Healthy input raises no warning.

In a check, each rule that applies passes, finds a fault, or is listed as *not checked*, with the
reason. "No fault was found" means that every one ran and passed.
"""


def page(rule_sets: list[RuleSet]) -> str:
    return "\n".join([_TOP, *map(_section, rule_sets)])


def _section(rules: RuleSet) -> str:
    table = ["| Code | Headline | Level | Cause | Fix |", "|---|---|---|---|---|"]
    table += map(_row, rules.rules)
    return "\n".join([f"## {rules.title}", "", rules.introduction, "", *table, ""])


def _row(rule: Rule) -> str:
    level = f"{rule.level}, or a note if {rule.note_if}" if rule.note_if else rule.level
    cells = [f"`{rule.code}`", rule.headline, level, rule.cause, rule.fix]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
