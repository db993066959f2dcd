# The probabilistic left-corner parser of Manning and Carpenter (1997). Supervised.
name: left_corner
_target_: treebench.parsers.supervised.transitions.left_corner.LeftCorner
tags: predicted  # by a tagger trained on the same trees; or gold
smoothing: 1.0   # the Witten–Bell factor
beam: 200        # analyses kept at each word
margin: 12.0     # and none further than this below the best, in nats
