"""Why a text gets its tokens."""
