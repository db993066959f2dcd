"""`ubound`: the best score that a parser of binary trees can reach."""

from treebench.data.trees.tree import Sentence, Tree


def binarised(gold: Tree) -> Tree:
    """The gold tree with its unary brackets kept, and its flat nodes made right-branching."""
    spans = gold.spans()
    # The end of the widest constituent at each start, among those met so far from the bottom up.
    reach = list(range(1, len(gold) + 1))
    for start, end in reversed(gold.spans()):
        child = reach[start]
        while child < end and reach[child] < end:
            spans.append((child, end))
            child = reach[child]
        reach[start] = end
    return Sentence.of(gold).tree(spans)
