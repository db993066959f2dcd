# The Parsing-Reading-Predict Network (Shen et al. 2018), in its unsupervised-parsing configuration.
name: prpn
_target_: treebench.parsers.prpn.PRPN
decoder: right     # right (as published), left (the paper's ablation) or unbiased
embedding: 200
hidden: 400        # must be even
layers: 2          # of the reading network
memory: 15         # earlier states that attention can reach
lookback: 5        # earlier words that a distance depends on
resolution: 0.1    # the gates' temperature
hard_gates: true
tied: true         # the softmax shares the embedding's weights
residual_blocks: 0
dropout: 0.2       # at the input and the output
inner_dropout: 0.2
recurrent_dropout: 0.0
lr: 1.0e-3
weight_decay: 1.0e-6
clip: 1.0
batch_size: 64
