# Left- or right-branching trees, whichever the raw training text speaks for: the baseline to beat.
name: branch
_target_: treebench.parsers.baselines.Branching
direction: auto  # or left, or right
