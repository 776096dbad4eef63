"""From a name, a folder or a file to a `Checkpoint`, and from that to a `Tokenizer`."""
