"""Getting trees from any parser: checked, and post-processed in the parser's own way."""

from collections.abc import Sequence

from treebench.data.protocols import Protocol
from treebench.data.trees.punctuation import put_back, reattach, words_of
from treebench.data.trees.tree import Sentence, Tree
from treebench.parsers.base import Parser
from treebench.support.errors import TreebenchError


def predict(parser: Parser, sentences: Sequence[Sentence]) -> list[Tree]:
    """Parse, and refuse anything that would be scored wrongly."""
    name = f"{type(parser).__name__}.parse"
    trees = [_as_tree(tree, name) for tree in parser.parse(sentences)]
    if len(trees) != len(sentences):
        raise TreebenchError(f"{name} gave {len(trees)} trees for {len(sentences)} sentences")
    for number, (tree, sentence) in enumerate(zip(trees, sentences, strict=True), 1):
        if tuple(tree.words) != sentence.words:
            fault = "is over other words"
        elif not tree.is_nested():
            fault = "has brackets that cross, are empty or reach outside it"
        else:
            continue
        raise TreebenchError(f"{name}: the tree of sentence {number} {fault}")
    return trees


def _as_tree(tree: object, name: str) -> Tree:
    """A user's parser may return `nltk.Tree`s."""
    if isinstance(tree, Tree):
        return tree
    from treebench.data.trees.nltk_trees import from_nltk

    try:
        return from_nltk(tree).unwrapped()
    except TreebenchError as error:
        raise TreebenchError(f"{name}: {error}") from None


def postprocess(
    parser: Parser, sentences: Sequence[Sentence], trees: Sequence[Tree], protocol: Protocol
) -> list[Tree]:
    """The parser's trees with punctuation attached by rule."""
    if parser.postprocessing == "built_in":
        return list(trees)
    if parser.postprocessing == "reparse":
        return parse_without_punctuation(parser, sentences)
    return [
        reattach(tree, sentence, collapse=protocol.collapses_predictions)
        for tree, sentence in zip(trees, sentences, strict=True)
    ]


def parse_without_punctuation(parser: Parser, sentences: Sequence[Sentence]) -> list[Tree]:
    """Trees over all tokens, from a parser that is shown only the words."""
    masks = [words_of(sentence) for sentence in sentences]
    trees = predict(parser, [s.keeping(kept) for s, kept in zip(sentences, masks, strict=True)])
    return [put_back(*each) for each in zip(trees, sentences, masks, strict=True)]
