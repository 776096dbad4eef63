"""A tokenizer as a zip that `AutoTokenizer.from_pretrained` loads once it is unpacked."""

import io
import json
import zipfile

from tokviz.core.tokenizer import Tokenizer


def export_zip(tokenizer: Tokenizer) -> bytes:
    # This class runs tokenizer.json as it is, where a model's own class would rebuild it.
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        **tokenizer.roles,
        **tokenizer.saved_settings,
    }
    if tokenizer.max_length:
        config["model_max_length"] = tokenizer.max_length
    if templates := tokenizer.chat_templates:
        listed = [{"name": name, "template": text} for name, text in templates.items()]
        config["chat_template"] = templates["default"] if list(templates) == ["default"] else listed
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("tokenizer.json", tokenizer.rust("be exported").pipeline.to_str())
        archive.writestr("tokenizer_config.json", json.dumps(config, indent=2))
    return buffer.getvalue()
