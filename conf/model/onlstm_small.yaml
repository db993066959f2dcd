# onlstm at a size that trains on a laptop.
defaults: [onlstm, _self_]

embedding: 100
hidden: 200

word_dropout: 0.05
input_dropout: 0.2
hidden_dropout: 0.1
output_dropout: 0.2
weight_dropout: 0.2

optimiser: adam
lr: 0.005
batch_size: 32
