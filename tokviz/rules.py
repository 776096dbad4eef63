"""Every rule. To write their list: python -m tokviz.rules > docs/findings.md"""

from tokviz.checks.audit import rules as audit
from tokviz.checks.server import rules as server
from tokviz.checks.trainer import forward
from tokviz.checks.trainer import model_rules as live
from tokviz.checks.trainer import rules as trainer
from tokviz.core import rules as tokens
from tokviz.display.findings_page import page
from tokviz.examples.rules import content, labels, masks, records, rendering
from tokviz.explore.added import rules as added
from tokviz.explore.compare import rules as compare
from tokviz.models import diff_rules, template_rules, weight_rules
from tokviz.models import rules as model
from tokviz.weights import untrained

_OF_EXAMPLES = (
    content,
    masks,
    labels,
    rendering,
    records,
    audit,
    trainer,
    live,
    forward,
    untrained,
)
_OF_MODELS = (model, template_rules, weight_rules, diff_rules, server)

RULE_SETS = [module.RULES for module in (tokens, compare, added, *_OF_EXAMPLES, *_OF_MODELS)]
CODES = frozenset(rule.code for rules in RULE_SETS for rule in rules)


if __name__ == "__main__":
    print(page(RULE_SETS), end="")
