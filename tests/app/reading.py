"""What a page shows, as plain text."""

import re

from streamlit.testing.v1.element_tree import Widget


def said(elements):
    return " ".join(re.sub(r"\\(.)|\u2060", r"\1", element.value) for element in elements)


def metrics(app):
    assert not app.exception
    return {metric.label: metric.value for metric in app.metric}


def places(node, path=()):
    """Where each input stands in the page, by its key."""
    found = {node.key: path} if isinstance(node, Widget) and node.key else {}
    for index, child in getattr(node, "children", {}).items():
        found |= places(child, (*path, index))
    return found
