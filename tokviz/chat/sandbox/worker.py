"""The process that runs templates: it reads a line of JSON, and answers with one.

Jinja's sandbox limits neither time nor memory, and `9**(9**7)` holds the GIL even while it is
compiled. Only a process can be stopped.
"""

import gc
import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, partial
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

from tokviz.chat.sandbox.layout import Answer, Layout, Refusal, lay_out
from tokviz.chat.sandbox.message_fields import Message
from tokviz.chat.sandbox.refusals import explain_refusal
from tokviz.chat.sandbox.stand_ins import StandIn, stand_in_for
from tokviz.chat.sandbox.template import Template

_NO_LIMIT = 2**40
_SHARE_FOR_CHECKS = 0.75
_SLOW_CPU_SECONDS = 0.5  # several times what the largest real templates take


@lru_cache(maxsize=8)
def _template(source: str, settings: str, clock: Callable[[], float], minute: int) -> Template:
    """What is learnt about a template holds for a `minute`, because some print the date."""
    return Template(source, json.loads(settings), clock)


def _give_way(*_: object) -> None:
    """A runaway gets only the time that nothing else wants."""
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


@contextmanager
def _giving_way_when_slow() -> Iterator[None]:
    """Only then, since a harmless template would starve."""
    if sys.platform != "linux":
        yield
        return
    signal.setitimer(signal.ITIMER_PROF, _SLOW_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def answer(
    job: dict[str, Any],
    seconds: float,
    longest: int,
    clock: Callable[[], float] = time.process_time,
    tails: dict[object, Any] | None = None,
) -> Answer | StandIn:
    """`longest` is the limit on the prompt, in bytes. The jobs of a request share `tails`."""
    settings, tails = json.dumps(job["settings"]), {} if tails is None else tails
    template = _template(job["template"], settings, clock, int(time.time() // 60))
    messages, options, began = job["messages"], job["options"], clock()
    template.tails = tails.setdefault((template.source, settings), {})
    # The many further renderings give up early, so that this first one is still answered.
    template.deadline = began + seconds * _SHARE_FOR_CHECKS
    render = partial(_rendered, template, job)
    try:
        with _giving_way_when_slow():
            rendered = render(messages)
        if len(rendered.text) > longest or len(rendered.text.encode()) > longest:
            return Refusal(
                f"The template's output is over the limit of {longest:,} bytes.", "Check its loops."
            )
    except MemoryError:
        os._exit(1)
    except Exception as error:
        return explain_refusal(error, template, messages, **options)
    if job.get("wants_text_alone"):
        return rendered
    is_plain = not (rendered.typed or any(map(template.settings.get, ("tools", "documents"))))
    stand_in = job.get("is_a_row") and is_plain and stand_in_for(template, job, render)
    if stand_in and stand_in.fits(template, messages, rendered):
        return stand_in
    layout = lay_out(template, messages, rendered, **options)
    if layout.ran_out_of_time:
        template.known.clear()  # these may hold answers that were cut short
        template.tails.clear()
    return layout.without_origins() if job.get("is_a_row") else layout


def _rendered(template: Template, job: dict[str, Any], messages: list[Message]) -> Layout:
    options, typed, prompt = job["options"], list[tuple[int, int]](), None
    has_tags = template.has_tags and not options["continue_final_message"]
    text, tagged = template.run(messages, return_assistant_tokens_mask=has_tags, **options)
    tokens = job.get("control_tokens")
    if tokens and (sanitized := template.sanitized(messages, tokens, **options)):
        has_tags &= sanitized[0] == text
        text, typed = sanitized
    if count := job.get("prompt_messages"):
        prompt, _ = template.run(messages[:count], add_generation_prompt=True)
    unread = template.unread(job["variables"]) if job["variables"] else []
    return Layout(text, tagged if has_tags else None, prompt=prompt, unread=unread, typed=typed)


def _limit_memory(extra_bytes: int) -> None:
    """Where the system has no such limit, the time limit still holds."""
    with suppress(ImportError, OSError, ValueError):
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (_size_at_rest() + extra_bytes, ceiling))


@cache
def _size_at_rest() -> int:
    return int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")


def _die_after(processor_seconds: int) -> None:
    """The kernel ends a runaway, even if it holds the GIL or our parent is gone."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_VIRTUAL, processor_seconds)


def _import_only_what_templates_need() -> None:
    """transformers' packages index every model, and import PyTorch where it is installed."""
    sys.modules["torch"] = None  # type: ignore[assignment]
    for package in ("transformers", "transformers.utils"):
        spec = find_spec(package)
        assert spec
        sys.modules[package] = module_from_spec(spec)


def main() -> None:
    _import_only_what_templates_need()
    if sys.platform == "linux":
        signal.signal(signal.SIGPROF, _give_way)
    Template("", {}).run([])  # warm up
    gc.freeze()  # or each full collection walks transformers again
    _limit_memory(_NO_LIMIT)  # this notes the size at rest
    print(flush=True)
    for line in sys.stdin.buffer:
        limits, jobs = json.loads(line)
        _limit_memory(limits["memory"])
        answers, tails = [], dict[object, Any]()
        job: dict[str, Any] = {}
        for messages, rest in jobs:
            _die_after(limits["seconds"])
            job = (rest or job) | {"messages": messages}
            answers.append(answer(job, limits["seconds"], limits["longest"], tails=tails))
        _die_after(0)
        # A stand-in answers many jobs, and is sent once.
        distinct = {id(answer): answer for answer in answers}
        print(json.dumps([list(distinct.items()), list(map(id, answers))]), flush=True)
        _limit_memory(_NO_LIMIT)  # the next request may be larger


if __name__ == "__main__":
    main()
