# TN-PCFG (Yang, Zhao and Tu, NAACL 2021).
name: tnpcfg
_target_: treebench.parsers.pcfg.factored.parser.TensorPCFG

nonterminals: 250
preterminals: null  # null: twice as many as nonterminals
symbol_size: 256    # of each symbol's vector, and of the hidden layers
rank: 500           # of the table of binary rules

lr: 0.001
max_norm: 3       # the gradient is clipped to this
batch_size: 4
longest: 40       # longer sentences are left out of training; null: none is
curriculum: null  # the longest sentence of the first epoch, then one word more in each; null: all
patience: 5       # stop after this many epochs without a better dev loss; null: never
focus: 6.0        # with teacher=: the log weight of a span that all the teachers have
lean: 0.0         # favour phrases on the right of rules, or if negative on the left; 0: as published

decoder: mbr   # the tree with the most expected correct spans; there is no other
labels: false  # write the induced nonterminals (N0, N1, …) as labels
