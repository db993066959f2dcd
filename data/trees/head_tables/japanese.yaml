# The last child that is not punctuation, with the Keyaki Treebank's tags.
default: right
punctuation: [PU, -LRB-, -RRB-, CODE, QUOT]
