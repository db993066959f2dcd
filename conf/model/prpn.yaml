# The Parsing-Reading-Predict Network (Shen et al. 2018), in its unsupervised-parsing configuration.
name: prpn
_target_: treebench.parsers.prpn.PRPN
decoder: right     # right (as published), left (the paper's ablation) or unbiased
embedding: 200
hidden: 400        # must be even
layers: 2          # of the reading network
memory: 15         # earlier states that attention can reach
lookback: 5        # earlier words that a distance depends on
resolution: 0.1    # the difference in distance over which a gate goes from open to shut
hard_gates: true   # a gate is a clamped line; false: a sigmoid
tied: true         # the softmax shares the embedding's weights
residual_blocks: 0 # extra layers before the softmax
dropout: 0.2       # at the input and the output
inner_dropout: 0.2 # inside the three networks
recurrent_dropout: 0.0  # on the LSTM's earlier state
lr: 1.0e-3         # of Adam, with β₁ = 0
weight_decay: 1.0e-6
clip: 1.0          # the largest norm of a gradient
batch_size: 64     # sentences of similar length
