# The treebank PCFG, with the Markovisation of Klein and Manning (2003). Supervised.
name: treebank_pcfg
_target_: treebench.parsers.supervised.grammars.treebank_pcfg.TreebankPCFG
tags: predicted  # by a tagger trained on the same trees; or gold
vertical: 2      # labels in a symbol: its own, and those of its nearest ancestors
horizontal: 1    # earlier siblings that a child depends on; null: all
smoothing: 1.0   # the Witten–Bell factor; 0: relative frequencies
