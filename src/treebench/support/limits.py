"""Sizes past which input is refused."""

MAX_LINE_CHARACTERS = 1_000_000
MAX_DEPTH = 10_000
"""Brackets open at once."""
MAX_TREE_TOKENS = 10_000
"""Tokens in a tree that is read or scored."""
MAX_PARSE_TOKENS = 500
"""Tokens in a sentence given to a parser. Most of them take cubic time."""
