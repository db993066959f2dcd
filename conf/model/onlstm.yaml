# Ordered Neurons (Shen et al. 2019), at the sizes and rates of its authors' README.
name: onlstm
_target_: treebench.parsers.onlstm.ONLSTM

decoder: right     # right (as published), left or unbiased
distance_layer: 2  # the layer that the trees are read from; never choose it by F1

embedding: 400     # also the size of the top layer
hidden: 1150       # the other layers
layers: 3
chunk: 10          # units that share one value of the master gates; it must divide both sizes

word_dropout: 0.1     # whole words of the vocabulary, at the input
input_dropout: 0.5    # this and the next two keep one mask for a whole sentence
hidden_dropout: 0.3   # between layers
output_dropout: 0.45
weight_dropout: 0.45  # entries of the recurrent matrices
activation_penalty: 2.0  # on the mean square of the top layer's output
change_penalty: 1.0      # on the mean square of its change from word to word

optimiser: sgd     # sgd, which comes to average its weights; or adam, with an lr of its own
lr: 30.0
weight_decay: 1.2e-6
clip: 0.25
batch_size: 64     # sentences; about the 1,400 words of the authors' updates
