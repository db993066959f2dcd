# The format is described in prpn.yaml. These ranges lie around the published defaults.
# There are twice as many preterminals as nonterminals, unless model.preterminals is set.
lr: {low: 3.0e-4, high: 3.0e-3, log: true}
nonterminals: {low: 10, high: 60, step: 1}
symbol_size: {low: 128, high: 512, step: 1}
batch_size: {low: 4, high: 32, step: 1, log: true}
