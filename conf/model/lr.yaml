# Probabilistic GLR (Briscoe and Carroll 1993), normalised as by Inui et al. (1997). Supervised.
name: lr
_target_: treebench.parsers.supervised.transitions.lr.ProbabilisticLR
tags: predicted  # by a tagger trained on the same trees; or gold
smoothing: 4.0   # the Witten–Bell factor
beam: 200        # stacks kept at each word
margin: 12.0     # and none further than this below the best, in nats
