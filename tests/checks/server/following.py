"""A base for the tests of servers, and the literal fix in a finding."""

import re
import shlex

from tests.mock_hub import DEMO_FILES
from tests.models.checkpoints import demo_model
from tests.support import SMOL, folder_with, load

CHATML = DEMO_FILES["chat_template.jinja"].decode()
ENDS_OTHERWISE = CHATML.replace("<|im_end|>", "<|im_start|>")
"""Its replies end with a token on which llama.cpp does not stop by itself."""


def with_a_system_prompt():
    return load(SMOL).chat_templates["default"]


def base(folder, template=CHATML):
    return folder_with(folder / "base", demo_model() | {"chat_template.jinja": template})


def flags_in(finding, base_folder):
    given = re.search("Start it with “(.*?)”", finding.message)[1]
    return shlex.split(given.replace("BASE", str(base_folder)))


def modelfile_line_in(finding):
    return re.search("Add “(.*)” to the Modelfile", finding.message)[1]
