# The simple compound PCFG (Liu, Yang, Kim and Tu, Findings of EMNLP 2023).
name: scpcfg
_target_: treebench.parsers.pcfg.factored.parser.SimpleCompoundPCFG

nonterminals: 2048
preterminals: null  # null: twice as many as nonterminals
symbol_size: 512    # of each symbol's vector, and of the hidden layers

latent_size: 64      # of the vector z that each sentence has
embedding_size: 512  # of the word vectors of the encoder, which infers z
encoder_size: 512    # LSTM units in each direction

lr: 0.002
max_norm: 3       # the gradient is clipped to this
batch_size: 16
longest: 40       # longer sentences are left out of training; null: none is
curriculum: 30    # the longest sentence of the first epoch, then one word more in each; null: all
patience: 5       # stop after this many epochs without a better dev loss; null: never
focus: 6.0        # with teacher=: the log weight of a span that all the teachers have
lean: 0.0         # favour phrases on the right of rules, or if negative on the left; 0: as published

decoder: mbr   # the tree with the most expected correct spans; there is no other
labels: false  # write the induced nonterminals (N0, N1, …) as labels
