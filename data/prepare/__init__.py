"""From a treebank's files to the cached sentences that one setting trains and tests on."""
