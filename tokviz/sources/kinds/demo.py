"""The small tokenizer that comes with tokviz."""

from pathlib import Path

from tokviz.core.tokenizer import Code
from tokviz.sources import disk
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.source import SavedSource

DEMO = "demo"
_FOLDER = Path(__file__).parents[2] / DEMO


class Demo(SavedSource):
    name = DEMO
    has_a_model = False

    def may_be_kept(self) -> bool:
        return True

    def read(self) -> Checkpoint:
        return Checkpoint(disk.read_folder(_FOLDER))

    def paths(self) -> list[Path]:
        return disk.model_paths(_FOLDER)

    def folder_code(self) -> Code:
        return Code("str(files('tokviz') / 'demo')", "from importlib.resources import files")
