# Li et al. publish no ranges. These lie around the defaults of URNNG's authors.
lr: {low: 0.3, high: 1.5}
q_lr: {low: 3.0e-5, high: 1.0e-3, log: true}
action_lr: {low: 0.03, high: 0.3}
dropout: {low: 0.3, high: 0.6}
hidden: {low: 256, high: 650, step: 1}
q_hidden: {low: 128, high: 512, step: 1}
warmup_epochs: {low: 1, high: 4, step: 1}
q_epochs: {low: 1, high: 4, step: 1}
samples: {low: 4, high: 16, step: 1}
