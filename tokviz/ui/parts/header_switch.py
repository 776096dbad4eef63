"""The switch that says whether an uploaded table has a header."""

from tokviz.inputs.tables import read_table
from tokviz.inputs.uploads import Upload
from tokviz.ui.parts import widgets
from tokviz.ui.shell.state import Field


def draw(label: str, field: Field[bool], file: Upload) -> bool | None:
    """It opens on the reader's guess. Returns None for as long as the guess stands."""
    guess = read_table(file.open(), file.name, file.encoding, has_header=None).has_header
    if not field.is_set:
        field.set(guess)
    chosen = widgets.switch(label, field)
    return None if chosen == guess else chosen
