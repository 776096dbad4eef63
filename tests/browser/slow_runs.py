"""Streamlit with runs that stall, to show up a browser test that does not wait for one.

While a run is under way, the page holds elements of both that run and the one before. On an idle
machine that lasts too short a time for a test to meet it.
"""

import os
import time

from streamlit.runtime.scriptrunner_utils.script_run_context import ScriptRunContext
from streamlit.web import cli


def stall_runs(seconds):
    """Before a run draws anything, and again before it ends."""
    enqueue = ScriptRunContext.enqueue

    def stalled(context, message):
        is_last = message.delta.new_element.bidi_component.id.endswith("run_report")
        if is_last or message.HasField("navigation"):
            time.sleep(seconds)
        enqueue(context, message)

    ScriptRunContext.enqueue = stalled


if __name__ == "__main__":
    stall_runs(float(os.environ["TOKVIZ_TEST_STALL"]))
    cli.main(prog_name="streamlit")
