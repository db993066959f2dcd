# An oracle, not a parser: the gold trees, binarised.
name: ubound
_target_: null
