"""Every field of the app, declared once: its key, its type, its default, and its links."""

from typing import Any

from tokviz.inputs.token_lists import TokenRecord, as_record
from tokviz.ui.examples import chats, texts
from tokviz.ui.shell.state import Choice, Field, Numbers, Snapshots, Texts, Tokens, Uploads

# Pages, by their path in the URL.
TOKENIZE, COMPARE, DETOKENIZE, ADDED, CHAT, TOKENIZERS, VOCABULARY, AUDIT, CHECK = EVERY_PAGE = (
    "",
    "compare",
    "detokenize",
    "added_tokens",
    "chat_templates",
    "compare_tokenizers",
    "vocabulary",
    "audit_data",
    "check_model",
)

# The choice of tokenizer. The first four are parameters of the URL.
TOKENIZER = Field("tokenizer", "")
ENGINE = Field("engine", "default")
REVISION = Field("revision", "")
SUBFOLDER = Field("subfolder", "")
PRESET = Field("preset", "")
TOKENIZER_FILES = Uploads("tokenizer_files")
HUB_TOKEN = Field("hub_token", "")
LOADED_WITH = Texts("loaded_with")
"""The revision and the subfolder with which a model that the user chose has loaded."""
HAS_CHOSEN = Field("has_chosen", False)
DEFAULT_FAILURE = Field("default_failure", "")
FAILED_LOADS = Field[dict[str, str]]("failed_loads", {})
"""Each one's message by its cache key, so that a keystroke does not wait for it again."""
WEIGHTS_ASKED = Field[dict[str, int]]("weights_asked", {})
"""How often the visitor has asked for each model's embeddings, by its cache key."""
SCORED = Texts("scored", pages=[TOKENIZE, VOCABULARY])
"""A checksum of each model whose embeddings have been read for this visitor."""

# The shell.
LINK_ERROR = Texts("link_error")
"""The page of a link that could not be opened, and why."""
LIVE_HANDLE = Field("live_handle", "")
MOST_LISTED = 50
OPENED_LINKS = Texts("opened_links", is_kept=True)
"""A checksum of each, so that going back to one does not open it again."""
LINKED = Texts("linked")
"""The keys of the fields that a link has decided."""
REVISION_OF_TAB = Field("revision_of_tab", "")
UNSENT = Field[dict[str, str]]("unsent", {})
"""For one run: the restored edits of boxes that are no field, by their keys or their labels."""
RESTORED = Texts("restored")
"""The keys of the fields whose unsent edits the tab has restored."""
LOST_UPLOADS = Texts("lost_uploads", is_kept=True)
"""Each is the key of a field, a slash, and the name of a file that an earlier session had."""
EARLIER_INPUTS = Snapshots("earlier_inputs", lambda: ALL)
RUNS = Field("runs", 0)
SHOW_WHITE_SPACE = Field("show_white_space", False, EVERY_PAGE)
RAW_PIECES = Field("raw_pieces", False, EVERY_PAGE)
COLOUR_BY = Choice("colour_by", {"position": "Position", "id": "ID", "word": "Word"}, EVERY_PAGE)
ENCODING = Field("encoding", "")
LONG_TABLE = Field("long_table", False)
LONG_ENGINES = Field("long_engines", False)

# Tokenize.
TEXT = Field("text", next(iter(texts.TEXTS.values())), [TOKENIZE])
TEXT_FILE = Texts("text_file", sizes=[2], pages=[TOKENIZE])
"""The name and the text of the open file."""
TEXT_UPLOAD = Field[Any]("text_upload", None)
HAS_PAIR = Field("has_pair", False, [TOKENIZE])
PAIR = Field("pair", "", [TOKENIZE])
MAX_LENGTH = Field("max_length", 0, [TOKENIZE])
"""0 stands for no truncation."""
ONLY_SECOND = Field("only_second", False, [TOKENIZE])
SELECTED_TOKEN = Field("selected_token", "", [TOKENIZE])
"""The identity of a tokenization, a colon, and a position in it."""
TEXT_EXAMPLE = Field("text_example", "")
ADD_SPECIAL_TOKENS = Field("add_special_tokens", True, [TOKENIZE, COMPARE])
SPLIT_SPECIAL_TOKENS = Field("split_special_tokens", False, [TOKENIZE])
TOKENIZE_TAB = Choice(
    "tokenize_tab",
    {
        "table": "Table",
        "why": "Why these tokens",
        "round_trip": "Round trip",
        "details": "Tokenizer details",
        "python": "Python",
    },
    [TOKENIZE],
)

# Compare.
_A, _B = next(iter(texts.PAIRS.values()))
SIDE_A = Field("compare_A", _A, [COMPARE])
SIDE_B = Field("compare_B", _B, [COMPARE])
FORM_A = Choice("compare_A_form", {"text": "Text", "ids": "IDs"}, [COMPARE])
FORM_B = Choice("compare_B_form", FORM_A.labels, [COMPARE])
COMPARE_EXAMPLE = Field("compare_example", "")
MID_SENTENCE = Field("mid_sentence", False, [COMPARE])
COMPARE_TAB = Choice(
    "compare_tab", {"differences": "Differences", "pairs": "Many pairs"}, [COMPARE]
)
PAIRS_FILE = Uploads("pairs_file", COMPARE)
PAIRS_HEADER = Field("pairs_header", True)
PAIRS_COLUMN_A = Field("pairs_A", "")
PAIRS_COLUMN_B = Field("pairs_B", "")
PAIRS_TABLE = Field[Any]("pairs_table", None)

# Detokenize.
IDS = Field("ids", "", [DETOKENIZE])
IDS_OFFERED = Field("ids_offered", "")
"""The IDs of the Tokenize page's text, as they were last filled in."""
IDS_EXAMPLE = Field("ids_example", "")
IDS_ROW = Field("ids_row", "", [DETOKENIZE])
SKIP_SPECIAL_TOKENS = Field("skip_special_tokens", False, [DETOKENIZE])
DETOKENIZE_TAB = Choice(
    "detokenize_tab", {"table": "Table", "text": "Plain text", "python": "Python"}, [DETOKENIZE]
)

# Added tokens.
_TEXT, _TOKENS = next(iter(texts.ADDED.values()))
ADDED_TEXT = Field("added_text", _TEXT, [ADDED])
ADDED_TOKENS = Tokens("added_tokens", list(map(as_record, _TOKENS)), EVERY_PAGE)
APPLY_ADDED_TOKENS = Field("apply_added_tokens", False, EVERY_PAGE)
ADDED_VIEW = Choice("added_view", {"lines": "Lines", "table": "Table"}, [ADDED])
ADDED_LINES = Field("added_lines", "")
ADDED_FLAGS = Field[dict[str, TokenRecord]]("added_flags", {})
"""Tokens that had flags of their own, as a line passes through other spellings in an edit."""
ADDED_FILE_IDS = Field[dict[str, int]]("added_file_ids", {})
"""The ID that an uploaded file gave each token."""
ADDED_TABLE = Field("added_table", "")
ADDED_UPLOAD = Field[Any]("added_upload", None)
ADDED_EXAMPLE = Field("added_example", "")
ADDED_TAB = Choice(
    "added_tab",
    {
        "each": "Each token",
        "suggestions": "Suggestions",
        "table": "Token table",
        "export": "Export",
        "own": "The tokenizer's own",
    },
    [ADDED],
)
SUGGESTION_COUNT = Field("suggestion_count", 20, [ADDED])
SUGGESTION_FILE = Uploads("suggestion_file", ADDED)

# Chat templates.
CHAT_JSON = Field("chat_json", next(iter(chats.CONVERSATIONS.values())).to_json(), [CHAT])
MESSAGE_NUMBERS = Numbers("message_numbers", [], is_kept=True)
MESSAGES_SO_FAR = Field("messages_so_far", 0, is_kept=True)
CHAT_EXAMPLE = Field("chat_example", "")
CHAT_VIEW = Choice(
    "chat_view", {"messages": "Messages", "json": "JSON", "template": "Template"}, [CHAT]
)
CHAT_COLOUR_BY = Choice(
    "chat_colour_by",
    {"message": "Message", "mask": "Loss mask", "origin": "Origin", "token": "Token"},
    [CHAT],
)
TEMPLATE_NAME = Field("chat_template_name", "", [CHAT, AUDIT])
TEMPLATE_EDITED = Field("chat_template_edited", "", [CHAT, AUDIT])
"""The editor's text. It is an edit only if it is not `TEMPLATE_OFFERED`."""
TEMPLATE_OFFERED = Field("chat_template_offered", "")
"""The tokenizer's own template."""
TEMPLATE_OWNER = Field("chat_template_owner", "", is_kept=True)
"""The name of the tokenizer that the edit belongs to."""
OTHER_TEMPLATES = Texts("other_templates", is_kept=True)
"""The edits for other tokenizers: each is a name, a line break and the text."""
CHAT_GO_TO = Field[tuple[str, int | str, int] | None]("chat_go_to", None)
"""A line or a message's box to put the caret in, and a number that tells requests apart."""
OBJECT_ARGUMENTS = Texts("object_arguments", is_kept=True)
"""The keys of the boxes whose arguments are an object, even while their text is no JSON yet."""
EARLIER_TEMPLATES = Texts("earlier_templates", is_kept=True)
TEMPLATE_UPLOAD = Field[Any]("chat_template_upload", None)
ADD_GENERATION_PROMPT = Field("add_generation_prompt", False, [CHAT])
CONTINUE_FINAL_MESSAGE = Field("continue_final_message", False, [CHAT])
CHAT_TAB = Choice(
    "chat_tab",
    {
        "prompt": "Prompt",
        "messages": "Tokens per message",
        "python": "Python",
        "audit": "Audit a dataset",
    },
    [CHAT],
)

# Compare tokenizers.
OTHER_TOKENIZERS = Texts("other_tokenizers", sizes=range(6), pages=[TOKENIZERS])
TOKENIZER_SIZES = Field[dict[str, int]]("tokenizer_sizes", {})
TOKENIZERS_TEXT = Field("tokenizers_text", texts.THREE_LANGUAGES, [TOKENIZERS])
TOKENIZERS_CHART = Choice(
    "tokenizers_chart",
    {
        "tokens": "tokens",
        "lost": "lost",
        "changed": "changed",
        "characters_per_token": "chars/token",
        "bytes_per_token": "bytes/token",
    },
    [TOKENIZERS],
)
TOKENIZERS_TAB = Choice(
    "tokenizers_tab", {"text": "One text", "corpora": "Languages and corpora"}, [TOKENIZERS]
)
CORPUS_FILES = Uploads("corpus_files", TOKENIZERS)
CORPUS_LINES = Field("corpus_lines", True)
CORPUS_COLUMN = Field("corpus_column", "")
CORPUS_BASELINE = Field("corpus_baseline", "", [TOKENIZERS])
CORPUS_RESULT = Field[Any]("corpus_result", None)

# Vocabulary.
VOCABULARY_QUERY = Field("vocabulary_query", "", [VOCABULARY])
VOCABULARY_KINDS = Texts("vocabulary_kinds", pages=[VOCABULARY])
VOCABULARY_SCRIPTS = Texts("vocabulary_scripts", pages=[VOCABULARY])
VOCABULARY_ORDER = Choice(
    "vocabulary_order",
    {"id": "By ID", "longest": "Longest", "sample": "Random sample", "trained": "Least trained"},
    [VOCABULARY],
)
SAMPLE_SIZE = Field("sample_size", 50, [VOCABULARY])
SAMPLE_SEED = Field("sample_seed", 0, [VOCABULARY])

# Audit data.
AUDIT_FILES = Uploads("audit_file", AUDIT)
AUDIT_MAX_LENGTH = Field("audit_max_length", 0, [AUDIT])
AUDIT_VARIABLES = Field("audit_variables", "", [AUDIT])
AUDIT_LOSS = Choice("audit_loss", {"replies": "The replies", "all": "Every token"}, [AUDIT])
AUDIT_ROLES = Field("audit_roles", "")
AUDIT_KIND = Field("audit_kind", "")
AUDIT_ROW = Field[Any]("audit_row", None)
AUDIT_KEPT = Field[Any]("audit_kept", None)
AUDIT_REPORT = Field[Any]("audit_report", None)

# Check a model.
CHECK_SUBJECT = Choice(
    "check_subject",
    {"own": "Your model", "server": "A server", "example": "A broken example"},
    [CHECK],
)
CHECK_SERVER = Field("check_server", "", [CHECK])
CHECK_SERVER_MODEL = Field("check_server_model", "", [CHECK])
CHECK_SERVER_RESULT = Field[Any]("check_server_result", None)
CHECK_BASE = Field("check_base", "", [CHECK])
CHECK_TEXT = Field("check_text", "", [CHECK])
CHECK_TEXT_FILE = Uploads("check_text_file", CHECK)
CHECK_BASE_FILES = Uploads("check_base_files", CHECK)

OFFERED = {IDS: IDS_OFFERED, TEMPLATE_EDITED: TEMPLATE_OFFERED}
"""Boxes that we fill in ourselves. While one holds that, a tab does not keep it."""

ALL: list[Field[Any]] = [value for value in list(globals().values()) if isinstance(value, Field)]
UPLOADS = [field for field in ALL if isinstance(field, Uploads)]
