name: rbranch
_target_: treebench.parsers.baselines.RightBranching
