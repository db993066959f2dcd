"""Inside, marginals, CKY and sampling, for binary trees that score the sum of their spans.

Scores are a tensor [sentence, start, end]. docs/new-model.md describes the functions.
The names in `__all__` are public. Importing this module loads torch.
"""

from treebench.parsers.shared.charts.spans import Inside, best_trees, marginals

__all__ = ["Inside", "best_trees", "marginals"]
