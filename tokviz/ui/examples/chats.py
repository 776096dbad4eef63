"""Conversations to start from, and a template for tokenizers that have none."""

from tokviz.inputs.conversations import Conversation, Message

STARTER = """\
{% for message in messages %}
<|im_start|>{{ message.role }}
{{ message.content }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %}
"""

_QUESTION = {"role": "user", "content": "When is low tide?"}
_ANSWER = {"role": "assistant", "content": "At six in the morning."}
_FOLLOW_UP = [
    {"role": "user", "content": "And high tide?"},
    {"role": "assistant", "content": "Just after noon."},
]
_CALL: Message = {
    "role": "assistant",
    "content": "",
    "tool_calls": [
        {
            "id": "call00001",
            "type": "function",
            "function": {"name": "get_tide", "arguments": {"port": "Bergen"}},
        }
    ],
}
_TOOL = {
    "type": "function",
    "function": {
        "name": "get_tide",
        "description": "The time of the next low tide.",
        "parameters": {
            "type": "object",
            "properties": {"port": {"type": "string", "description": "The name of a port."}},
            "required": ["port"],
        },
    },
}

CONVERSATIONS = {
    "No system prompt": Conversation([_QUESTION, _ANSWER]),
    "A system prompt": Conversation(
        [{"role": "system", "content": "Answer briefly."}, _QUESTION, _ANSWER]
    ),
    "Several turns": Conversation([_QUESTION, _ANSWER, *_FOLLOW_UP]),
    "A tool call": Conversation(
        [
            _QUESTION,
            _CALL,
            {"role": "tool", "tool_call_id": "call00001", "content": "06:02"},
            _ANSWER,
        ],
        tools=[_TOOL],
    ),
    "Reasoning": Conversation(
        [
            _QUESTION,
            _ANSWER | {"reasoning_content": "The table says 06:02."},
            _FOLLOW_UP[0],
            _FOLLOW_UP[1] | {"reasoning_content": "It comes six hours later."},
        ],
    ),
}
