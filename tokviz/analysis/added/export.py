"""A tokenizer as a zip that `AutoTokenizer.from_pretrained` loads once it is unpacked."""

import io
import zipfile

from tokviz.core.tokenizer import Tokenizer


def export_zip(tokenizer: Tokenizer) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in tokenizer.saved_files().items():
            archive.writestr(name, text)
    return buffer.getvalue()
