"""Trees, treebanks and the protocols that prepare them."""
