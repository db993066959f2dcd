# The lexicalised models of Collins (1997). Supervised.
name: collins
_target_: treebench.parsers.supervised.grammars.collins.Collins
tags: predicted  # by a tagger trained on the same trees; or gold
version: 2       # 1: heads and distance; 2: also complements and their frames; 3: also wh-gaps
min_count: 2     # a word that training saw less often is the unknown word
smoothing: 5.0   # the Witten–Bell factor
pruning: 0.002   # build only phrases to which a plain PCFG gives more probability; 0: all
margin: 9.0      # drop an item that is further than this below its span's best, in nats
