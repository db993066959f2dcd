defaults: [snpcfg_small, _self_]
name: rewarded
_target_: rewarded_pcfg.RewardedPCFG
reward: 5.0        # for each unit of probability on a given span
warmup_steps: 20   # over which the reward grows to that size
