# What `hydra/sweeper=bayes` searches: one line for each option of the model.
#   {low: A, high: B}    any number from A to B
#   log: true            spread evenly over the logarithm
#   step: N              only the whole numbers A, A + N, … B
#   {choices: [A, B]}    one of these
# Li et al. publish no ranges. These lie around the defaults of PRPN's authors.
lr: {low: 3.0e-4, high: 3.0e-3, log: true}
weight_decay: {low: 1.0e-7, high: 1.0e-5, log: true}
dropout: {low: 0.1, high: 0.5}
inner_dropout: {low: 0.1, high: 0.5}
recurrent_dropout: {low: 0.0, high: 0.3}
embedding: {low: 100, high: 400, step: 1}
hidden: {low: 200, high: 800, step: 2}
memory: {low: 10, high: 20, step: 1}
lookback: {low: 1, high: 7, step: 1}
resolution: {low: 0.05, high: 0.5, log: true}
