"""The depth-bounded PCFG, trained by Gibbs sampling.

Jin, Doshi-Velez, Miller, Schuler and Schwartz (EMNLP 2018), "Depth-bounding is effective:
Improvements and evaluation of unsupervised PCFG induction".
"""

from treebench.parsers.depth_pcfg.parser import DepthPCFG

__all__ = ["DepthPCFG"]
