"""What a page shows, as plain text."""

import re


def said(elements):
    return " ".join(re.sub(r"\\(.)|\u2060", r"\1", element.value) for element in elements)


def metrics(app):
    assert not app.exception
    return {metric.label: metric.value for metric in app.metric}
