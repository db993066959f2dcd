# Neural PCFG (Kim, Dyer and Rush, ACL 2019).
name: npcfg
_target_: treebench.parsers.pcfg.parser.NeuralPCFG

nonterminals: 30
preterminals: null  # null: twice as many as nonterminals
symbol_size: 256    # of each symbol's vector, and of the hidden layers

lr: 0.001
max_norm: 3       # the gradient is clipped to this
batch_size: 4
curriculum: 30    # the longest sentence of the first epoch, then one word more in each; null: all
focus: 6.0        # with teacher=: the log weight of a span that all the teachers have
lean: 0.0         # favour phrases on the right of rules, or if negative on the left; 0: as published

decoder: viterbi  # or mbr: the tree with the most expected correct spans
labels: false     # write the induced nonterminals (N0, N1, …) as labels
