# The format is described in prpn.yaml. min_count is left out: it changes what perplexity counts.
rule_rate: {low: 0.2, high: 0.95}
word_rate: {low: 0.05, high: 0.7, log: true}
smoothing: {low: 0.001, high: 0.2, log: true}
