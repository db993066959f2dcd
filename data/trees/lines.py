"""The tags of lines that `str(tree)` wrote, found without building any tree."""

import re

_TAG = re.compile(r"\(([^ ()]++) (?=[^(])")


def tags_in(line: str) -> list[str]:
    return _TAG.findall(line)
