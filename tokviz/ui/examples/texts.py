"""Texts that each show something about tokenizers."""

from tokviz import Tokenizer, tokenize

BARELY_TRAINED = "Barely trained tokens"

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
    BARELY_TRAINED: (
        "Some tokens are in the vocabulary, and hardly ever came up in training.\n\n"
        "SmolLM2 has:\nManagementPlaneProtection\nInterfaceSelection\n\n"
        "GPT-2 has RandomRedditor, and:\nStreamerBot"
    ),
}

THREE_LANGUAGES = "The ferry leaves. Prom odpływa. 船は朝に出ます。"

PAIRS = {
    "A plural that moves": ("The waitresses annoy him.", "The waitress annoys him."),
    "Single words": ("nurse", "doctor"),
    "A prompt cache": (
        "Today is Monday. You answer questions about tides.\nWhen is low tide?",
        "Today is Friday. You answer questions about tides.\nWhen is low tide?",
    ),
    "Look-alikes": ("The café is 10 km away.", "The cafe\u0301 is 10\u00a0km away."),
    "Emoji": ("I like 🙂", "I like 😡"),
}


def printed_ids(tokenizer: Tokenizer) -> dict[str, str]:
    """IDs as logs print them, made with this tokenizer."""
    question, answer, letters = (
        tokenize(tokenizer, text, add_special_tokens=False).ids
        for text in ("When is low tide?", " At six.", "t")
    )
    stop = tokenizer.role_ids.get("eos_token", tokenizer.role_ids.get("sep_token", 0))
    padding = [tokenizer.role_ids.get("pad_token", stop)] * 12
    reply = [*answer, stop]
    sample = {
        "input_ids": question + reply + padding,
        "attention_mask": [1] * len(question + reply) + [0] * len(padding),
        "labels": [-100] * len(question) + reply + [-100] * len(padding),
    }
    batch = [question + padding[:3], (answer + padding)[: len(question) + 3]]
    return {
        "A training sample": str(sample).replace("], ", "],\n "),
        "A PyTorch batch": f"tensor([{batch[0]},\n        {batch[1]}], device='cuda:0')",
        "An ID from another vocabulary": str([*question, tokenizer.vocab_size + 1000, *answer]),
        "Not how it would be tokenized": str(letters * 4),
    }


ADDED = {
    "Structured output": (
        "<|node|>Bergen<|edge|>ferry<|node|>Stavanger\n<|node|>Stavanger<|edge|>train<|node|>Oslo",
        ["<|node|>", "<|edge|>"],
    ),
    "Domain words": (
        "Pembrolizumab was given with carboplatin. After pembrolizumab, thrombocytopenia was "
        "rare, and carboplatin caused most thrombocytopenia.",
        [" pembrolizumab", " carboplatin", " thrombocytopenia"],
    ),
    "A token that does harm": ("the international nation", ["ion"]),
}

PARALLEL = {
    "English": (
        "The ferry leaves the island at seven in the morning.",
        "If the wind is too strong, we will wait until tomorrow.",
        "My sister bought bread, fish and two kilos of apples at the market.",
    ),
    "German": (
        "Die Fähre verlässt die Insel um sieben Uhr morgens.",
        "Wenn der Wind zu stark ist, warten wir bis morgen.",
        "Meine Schwester hat auf dem Markt Brot, Fisch und zwei Kilo Äpfel gekauft.",
    ),
    "Spanish": (
        "El ferri sale de la isla a las siete de la mañana.",
        "Si el viento es demasiado fuerte, esperaremos hasta mañana.",
        "Mi hermana compró pan, pescado y dos kilos de manzanas en el mercado.",
    ),
    "Polish": (
        "Prom odpływa z wyspy o siódmej rano.",
        "Jeśli wiatr będzie zbyt silny, poczekamy do jutra.",
        "Moja siostra kupiła na targu chleb, rybę i dwa kilogramy jabłek.",
    ),
    "Turkish": (
        "Feribot adadan sabah yedide kalkıyor.",
        "Rüzgâr çok şiddetli olursa yarına kadar bekleyeceğiz.",
        "Kız kardeşim pazardan ekmek, balık ve iki kilo elma aldı.",
    ),
    "Russian": (
        "Паром отходит от острова в семь утра.",
        "Если ветер будет слишком сильным, мы подождём до завтра.",
        "Моя сестра купила на рынке хлеб, рыбу и два килограмма яблок.",
    ),
    "Arabic": (
        "تغادر العبّارة الجزيرة في الساعة السابعة صباحًا.",
        "إذا كانت الرياح قوية جدًا، فسننتظر حتى الغد.",
        "اشترت أختي خبزًا وسمكًا وكيلوغرامين من التفاح من السوق.",
    ),
    "Hindi": (
        "नौका सुबह सात बजे द्वीप से रवाना होती है।",
        "अगर हवा बहुत तेज़ हुई, तो हम कल तक इंतज़ार करेंगे।",
        "मेरी बहन ने बाज़ार से रोटी, मछली और दो किलो सेब खरीदे।",
    ),
    "Chinese": (
        "渡轮早上七点从岛上出发。",
        "如果风太大，我们就等到明天。",
        "我姐姐在市场买了面包、鱼和两公斤苹果。",
    ),
    "Japanese": (
        "フェリーは朝七時に島を出ます。",
        "風が強すぎる場合は、明日まで待ちます。",
        "姉は市場でパンと魚とりんご二キロを買いました。",
    ),
}
"""The same three sentences in each language, model-translated."""
