"""Measure what published example decisions leak about a classifier, and find a safe release.

The names in `__all__` are the public interface. The subpackages are private.
"""

from vsexplore import theory
from vsexplore.certainty.pairs import boundary_pairs
from vsexplore.data.datasets import credit_default, give_me_some_credit
from vsexplore.data.space import FeatureSpace
from vsexplore.data.tables import read_table
from vsexplore.errors import VsexploreError, VsexploreWarning
from vsexplore.explain.anchors import Anchors
from vsexplore.explain.augmentation import FullRegion, GaussianBall
from vsexplore.explain.kmedoids import KMedoids
from vsexplore.explain.mmd_critic import MMDCritic
from vsexplore.models.linear import LinearModel
from vsexplore.models.scores import Scores
from vsexplore.models.wrapped import wrap
from vsexplore.samplers.cone import sample_cone
from vsexplore.samplers.polytope import Polytope
from vsexplore.samplers.posterior import Posterior
from vsexplore.samplers.retrain import Retrain
from vsexplore.study.audit import audit
from vsexplore.study.coverage import compare_coverage, coverage
from vsexplore.study.explore import explore
from vsexplore.study.result import Result, load

__all__ = [
    "Anchors",
    "FeatureSpace",
    "FullRegion",
    "GaussianBall",
    "KMedoids",
    "LinearModel",
    "MMDCritic",
    "Polytope",
    "Posterior",
    "Result",
    "Retrain",
    "Scores",
    "VsexploreError",
    "VsexploreWarning",
    "audit",
    "boundary_pairs",
    "compare_coverage",
    "coverage",
    "credit_default",
    "explore",
    "give_me_some_credit",
    "load",
    "read_table",
    "sample_cone",
    "theory",
    "wrap",
]
