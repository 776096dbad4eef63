"""A tokenizer as a zip that `AutoTokenizer.from_pretrained` loads once it is unpacked."""

import io
import zipfile
from dataclasses import replace

from tokviz.core.tokenizer import Tokenizer


def export_zip(tokenizer: Tokenizer, template: str | None = None) -> bytes:
    """`template` takes the place of all the tokenizer's own, as it does when a chat is rendered."""
    if template:
        tokenizer = replace(tokenizer, chat_templates={"default": template})
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in tokenizer.saved_files().items():
            archive.writestr(name, text)
    return buffer.getvalue()
