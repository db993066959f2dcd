"""Cleaning, one tree at a time, by the steps that `docs/data.md` lists."""

import re

from treebench.data.trees.tree import Tree, base_label


def cleaned(tree, treebank, protocol, *, punctuation):
    """The prepared tree with its words as they are spelt, or None if cleaning leaves it out."""
    treebank = treebank.under(protocol)
    with_marks, without_marks = [], []
    for position, (word, tag) in enumerate(zip(tree.words, tree.tags, strict=True)):
        labels = {tag} | {label for start, end, label in tree.brackets if start <= position < end}
        is_null = treebank.null_words and re.fullmatch(treebank.null_words, word)
        stays = not is_null and labels.isdisjoint(treebank.drop_labels)
        labels.add(base_label(tag, protocol.label_ends))
        with_marks.append(stays)
        without_marks.append(stays and labels.isdisjoint(treebank.punctuation_tags))
    kept = with_marks if punctuation else without_marks
    if not any(kept) or not (any(without_marks) or protocol.keeps_bare_punctuation):
        return None

    tags = tuple(base_label(tag, protocol.label_ends) for tag in tree.tags)
    if protocol.keeps_annotation:
        return Tree(tree.words, tags, tree.brackets).keeping(kept).unwrapped()
    brackets = tuple(
        (i, j, base_label(label, protocol.label_ends)) for i, j, label in tree.brackets
    )
    tree = Tree(tree.words, tags, brackets).keeping(kept).unwrapped()
    if not (protocol.repeats_script_faults and tree.has_unary_root()):
        return tree.collapsed(keep_tags=protocol.keeps_tags)
    below = Tree(tree.words, tree.tags, tree.brackets[1:]).collapsed(keep_tags=protocol.keeps_tags)
    return Tree(below.words, below.tags, (tree.brackets[0], *below.brackets))
