"""A template, compiled so that what it writes is marked with the place that wrote it.

Jinja still computes every value. Its parser is given each token's offset in place of its line, and
each expression that writes is wrapped in a filter that marks the result.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, reduce, wraps
from types import GeneratorType
from typing import Any, NamedTuple

import jinja2
from jinja2 import nodes
from jinja2.lexer import TokenStream
from jinja2.parser import Parser
from jinja2.visitor import NodeTransformer

from tokviz.chat.sandbox.traced import (
    INDENTATION,
    TEMPLATE,
    Mark,
    Runs,
    Span,
    joined,
    marked,
    recovered,
    remarked,
    runs_of,
)

REACHED = "the statements that were reached"
"""The name of a variable that no template can spell."""

_JOINS_ITS_ARGUMENTS = ("join", "format")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_LAST_INDENT = re.compile(r"(?<![^\n])[ \t]+\Z")


def with_plain_newlines(source: str) -> str:
    """As Jinja reads it, and a text area shows it."""
    return source.replace("\r\n", "\n").replace("\r", "\n")


def lexed(environment: jinja2.Environment, source: str) -> Iterator[tuple[int, str, str]]:
    """Each token's offset, kind and text. White space that a dash removes is in none."""
    position = 0
    for _, kind, text in environment.lex(source):
        position = source.index(text, position)
        yield position, kind, text
        position += len(text)


class Traced(NamedTuple):
    template: Any
    branches: list[int]
    """The offset of each statement that begins a body, or follows one."""


@lru_cache(maxsize=8)
def traced_template(source: str) -> Traced:
    source, environment = with_plain_newlines(source), _environment()
    tokens, parser = list(lexed(environment, source)), Parser(environment, "")
    parser.stream = TokenStream(environment.lexer.wrap(tokens), None, None)
    tree = parser.parse()
    macros = {macro.name for macro in tree.find_all(nodes.Macro)}
    branches = sorted(_with_marked_branches(tree := _Marker(source, tokens, macros).visit(tree)))
    return Traced(environment.from_string(tree.set_lineno(1, override=True)), branches)


def _with_marked_branches(tree: nodes.Template) -> Iterator[int]:
    for owner in [tree, *tree.find_all(nodes.Stmt)]:
        for name in ("body", "else_"):
            if not (statements := getattr(owner, name, None)):
                continue
            marked_body, may_be_skipped = [], True
            for statement in statements:
                if may_be_skipped:
                    yield statement.lineno
                    marked_body.append(
                        nodes.ExprStmt(_through(_reached, nodes.Const(statement.lineno)))
                    )
                marked_body.append(statement)
                may_be_skipped = hasattr(statement, "body")
            setattr(owner, name, marked_body)


@lru_cache(maxsize=1)
def _environment() -> Any:
    """A fresh one of transformers' own, in which an operation on strings keeps their marks."""
    from transformers.utils.chat_template_utils import _compile_jinja_template

    environment = _compile_jinja_template.__wrapped__("").environment
    environment.optimized, environment.concat = False, joined
    environment.filters = {name: _keeping(name, f) for name, f in environment.filters.items()} | {
        function.__name__: jinja2.pass_context(function)
        for function in (_literal, _written, _printed, _called, _reached)
    }
    environment.intercepted_binops = frozenset("+%")
    environment.binop_table |= {
        "+": _added,
        "%": lambda left, right: recovered(left % right, right),
    }
    call = environment.call

    def call_keeping(context: Any, function: Any, /, *arguments: Any, **named: Any) -> Any:
        method = getattr(function, "__wrapped__", function)  # the sandbox wraps `format`
        result, subject = (
            call(context, function, *arguments, **named),
            getattr(method, "__self__", 0),
        )
        if not isinstance(subject, str):
            return result
        joins = method.__name__ in _JOINS_ITS_ARGUMENTS
        return recovered(result, [*arguments, *named.values()] if joins else subject)

    environment.call = call_keeping
    return environment


def _added(left: Any, right: Any) -> Any:
    result = left + right
    if not isinstance(result, str):
        return result
    if len(result) == len(left) + len(right):
        return marked(result, runs_of(left) + runs_of(right))
    return recovered(result, left, right)  # one is safe, and so the other was escaped


def _keeping(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    at = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def keeping(*given: Any, **named: Any) -> Any:
        arguments = list(given)
        if name == "join" and isinstance(arguments[at], GeneratorType):
            arguments[at] = list(arguments[at])
        result, subject = function(*arguments, **named), arguments[at]
        if name in ("string", "trim", "safe") and not isinstance(subject, str):
            return recovered(result, _printed(None, subject))
        return recovered(result, arguments[at + 1 :] if name == "format" else subject)

    return keeping


def _literal(_: object, text: str, pieces: tuple[tuple[int, int, int, str], ...]) -> Any:
    runs: Runs = [
        (size, Mark(TEMPLATE, None, (start, end), (), stray)) for size, start, end, stray in pieces
    ]
    return marked(text, runs)


def _written(_: object, value: Any, source: Span) -> Any:
    if not isinstance(value, str):
        return value
    return remarked(value, lambda mark: mark if mark.source else mark._replace(source=source))


def _printed(_: object, value: Any) -> Any:
    if isinstance(value, str):
        return marked(str.__str__(value), runs_of(value))
    text, kind = recovered(str(value), [value]), type(value).__name__
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return text if is_number else remarked(text, lambda mark: mark._replace(stray=kind))


def _called(_: object, text: Any, source: Span) -> Any:
    if not isinstance(text, str):
        return text
    return remarked(text, lambda mark: mark._replace(calls=(*mark.calls, source)))


def _reached(context: jinja2.runtime.Context, offset: int) -> None:
    context[REACHED].add(offset)


def _through(function: Callable[..., Any], node: nodes.Node, *constants: Any) -> nodes.Filter:
    return nodes.Filter(node, function.__name__, list(map(nodes.Const, constants)), [], None, None)


class _Marker(NodeTransformer):
    def __init__(self, source: str, tokens: list[tuple[int, str, str]], macros: set[str]) -> None:
        self.source, self.macros = source, macros
        self.tokens = [token for token in tokens if token[1] != "whitespace"]
        self.offsets = [offset for offset, *_ in self.tokens]

    def span_of(self, node: nodes.Node) -> Span:
        """A node knows only its first token, or its operator. So brackets and names are read on."""
        known = [
            part.lineno for part in (node, *node.find_all(nodes.Node)) if part.lineno is not None
        ]
        first, last = bisect_left(self.offsets, min(known)), bisect_right(self.offsets, max(known))
        texts = [text if kind == "operator" else "" for _, kind, text in self.tokens[first:last]]
        depth = sum((text in ("(", "[", "{")) - (text in (")", "]", "}")) for text in texts)
        while depth > 0 or self.tokens[last - 1][2] in (".", "|"):
            text, last = self.tokens[last][2], last + 1
            depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
        return self.offsets[first], self.offsets[last - 1] + len(self.tokens[last - 1][2])

    def visit_Output(self, node: nodes.Output) -> nodes.Node:
        node.nodes = list(map(self.printed, node.nodes))
        return node

    def printed(self, node: nodes.Expr) -> Any:
        if isinstance(node, nodes.TemplateData):
            return self.visit(node)
        span = self.span_of(node)
        return _through(_written, _through(_printed, self.term(node)), span)

    def term(self, node: nodes.Expr) -> Any:
        """One expression often writes a whole turn, so each of its terms is marked by itself."""
        if isinstance(node, nodes.Add):
            return nodes.Add(self.term(node.left), self.term(node.right))
        if isinstance(node, nodes.Concat):
            return reduce(nodes.Add, map(self.printed, node.nodes))
        span = self.span_of(node)
        return _through(_written, self.visit(node), span)

    def visit_Concat(self, node: nodes.Concat) -> Any:
        terms: list[Any] = [_through(_printed, self.visit(term)) for term in node.nodes]
        return reduce(nodes.Add, terms)

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        if not (isinstance(node.node, nodes.Name) and node.node.name in self.macros):
            return self.generic_visit(node)
        span = self.span_of(node)
        return _through(_called, self.generic_visit(node), span)

    def visit_CallBlock(self, node: nodes.CallBlock) -> nodes.Node:
        """Its call must stay one."""
        self.generic_visit(node.call)
        node.body = list(map(self.visit, node.body))
        return node

    def visit_TemplateData(self, node: nodes.TemplateData) -> nodes.Node:
        text, start = node.data, node.lineno
        indent = _LAST_INDENT.search(self.source, start, start + len(text))
        body = text[: indent.start() - start] if indent else text
        pieces = [
            (len(line[0]), start + line.start(), start + line.end(), "")
            for line in _LINE.finditer(body)
        ]
        pieces += [(len(indent[0]), *indent.span(), INDENTATION)] if indent else []
        return _through(_literal, nodes.Const(text), tuple(pieces))

    def visit_Const(self, node: nodes.Const) -> nodes.Node:
        if not isinstance(node.value, str) or node.lineno is None:
            return node
        start, kind, spelled = self.tokens[bisect_left(self.offsets, node.lineno)]
        if kind != "string":  # a name after a dot
            return node
        pieces = [(len(node.value), start, start + len(spelled), "")] * bool(node.value)
        with suppress(UnicodeError):  # a string of several lines
            lines = list(_LINE.finditer(spelled, 1, len(spelled) - 1))
            texts = [
                line[0].encode("ascii", "backslashreplace").decode("unicode-escape")
                for line in lines
            ]
            if lines[1:] and "".join(texts) == node.value:
                pieces = [
                    (len(text), start + line.start(), start + line.end(), "")
                    for text, line in zip(texts, lines, strict=True)
                    if text
                ]
        return _through(_literal, node, tuple(pieces))
