# The rank-space PCFG (Yang, Liu and Tu, NAACL 2022).
name: rankpcfg
_target_: treebench.parsers.pcfg.factored.parser.RankSpacePCFG

nonterminals: 4500
preterminals: null  # null: twice as many as nonterminals
symbol_size: 512    # of each symbol's vector, and of the hidden layers
rank: 1000          # of the table of binary rules

lr: 0.002
max_norm: 3       # the gradient is clipped to this
batch_size: 16
longest: 400      # longer sentences are left out of training; null: none is
curriculum: null  # the longest sentence of the first epoch, then one word more in each; null: all
patience: 5       # stop after this many epochs without a better dev loss; null: never
focus: 6.0        # with teacher=: the log weight of a span that all the teachers have
lean: 0.0         # favour phrases on the right of rules, or if negative on the left; 0: as published

decoder: mbr   # the tree with the most expected correct spans; there is no other
labels: false  # write the induced nonterminals (N0, N1, …) as labels
