# Shift-reduce parsing with an averaged perceptron and a beam (Zhang and Clark 2009). Supervised.
name: shift_reduce
_target_: treebench.parsers.supervised.transitions.shift_reduce.ShiftReduce
tags: predicted  # by a tagger trained on the same trees; or gold
beam: 8          # in training and in parsing
epochs: 10       # at most; with dev trees, the best epoch is kept
