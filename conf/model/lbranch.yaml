name: lbranch
_target_: treebench.parsers.baselines.LeftBranching
