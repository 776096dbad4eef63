"""The small tokenizer that comes with tokviz."""

from pathlib import Path

from tokviz.core.tokenizer import Code
from tokviz.sources import disk
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.source import SavedSource

DEMO = "demo"


class Demo(SavedSource):
    name = DEMO

    def may_be_kept(self) -> bool:
        return True

    def read(self) -> Checkpoint:
        return Checkpoint(disk.read_folder(Path(__file__).parents[2] / "demo"))

    def folder_code(self) -> Code:
        return Code("str(files('tokviz') / 'demo')", "from importlib.resources import files")
