"""Feature CCM: the log-linear constituent-context model.

Golland, DeNero and Uszkoreit (ACL 2012), "A Feature-Rich Constituent Context Model for Grammar
Induction".
"""

from treebench.parsers.feature_ccm.parser import FeatureCCM

__all__ = ["FeatureCCM"]
