"""The tokens that stand for an image, a video or a sound, and that a processor expands."""

import re

MEDIA = ("image", "video", "audio")

PLACEHOLDER = re.compile(
    rf"[<\[]\|?(?:start_of_)?({'|'.join(MEDIA)}|img)(?:_pad|_token|_soft_token|_\d+)?\|?[>\]]",
    re.IGNORECASE,
)
