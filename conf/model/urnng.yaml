name: urnng
_target_: treebench.parsers.urnng.URNNG

hidden: 650        # word embeddings, tree nodes and the stack LSTM
q_hidden: 256      # each direction of the inference network's LSTM
dropout: 0.5
samples: 8         # trees drawn for each training sentence; at least 2, unless q_epochs is 0
merge_samples: false # compute once, with one dropout mask, whatever those trees have in common
batch_size: 16
lr: 1.0            # SGD, for the generative model
action_lr: 0.1     # SGD, for its choice between shift and reduce; both are clipped at norm 5
q_lr: 0.0001       # Adam, for the inference network; clipped at norm 1
warmup_epochs: 2.0 # the weight of the actions and the entropy rises from 0 to 1 over these
q_epochs: 1        # epochs in which the inference network learns; the authors' "2" means 1
test_samples: 1000 # for the full perplexity and a sentence's log probability; dev always takes 5
full_perplexity: false # true: a run's test perplexity takes test_samples, not 5. Hours on a CPU
