"""Texts that each show something about tokenizers."""

TEXTS = {
    "A first look": (
        "Tokenizers don't read words. They read pieces: unbelievably small ones.\n"
        "strawberry is not strawberry, and 1234567 is no single number.\n"
        "日本語, Zażółć and 🦀 cost more than English does."
    ),
    "Many scripts": (
        "The boat leaves in the morning.\n"
        "Łódź wypływa rano.\n"
        "Лодка отходит утром.\n"
        "Το πλοίο φεύγει το πρωί.\n"
        "يغادر القارب في الصباح.\n"
        "הסירה יוצאת בבוקר.\n"
        "नाव सुबह निकलती है।\n"
        "เรือออกตอนเช้า\n"
        "船は朝に出ます。"
    ),
    "Code and indents": (
        "def mean(values):\n"
        "    if not values:\n"
        "        return None\n"
        "    return sum(values) / len(values)\n"
        "\n"
        "def mean_with_tabs(values):\n"
        "\treturn sum(values) / len(values)\n"
    ),
    "Numbers": "7 77 777 7777 77777\n1000 + 234 = 1234\n9.9 or 9.11?\n1,000,000 1000000 2031-04-17",
    "Emoji": "🙂 is one character,\n👍🏽 and 🇳🇴 are two,\n👩‍👩‍👧‍👦 is seven.\n❤ is not ❤️.",
    "A trailing space": (
        "A space belongs to the word after it. A prompt that ends in one leaves it alone:\n\n"
        "The capital of Norway is Oslo\n"
        "The capital of Norway is "
    ),
    "Look-alikes": "café cafe\u0301\n10 km 10\u00a0km\nfile \ufb01le\npassword pass\u200bword",
}
