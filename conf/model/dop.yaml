# Data-oriented parsing (Bod 1992, 2003), by Goodman's (1996) reduction. Supervised.
name: dop
_target_: treebench.parsers.supervised.grammars.dop.DOP
tags: predicted  # by a tagger trained on the same trees; or gold
estimator: equal_weights  # or dop1, which favours large fragments
vertical: 1      # how trees are binarised, as in treebank_pcfg
horizontal: 1
pruning: 0.001   # keep the items to which the plain PCFG gives more probability; 0: all
bracket_cost: 0.45  # a constituent must be more probable than this to be worth having
