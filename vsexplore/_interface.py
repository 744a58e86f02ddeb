"""The public names, which the package takes as its own."""

from vsexplore import theory
from vsexplore.adapters.linear import LinearModel
from vsexplore.adapters.points import PointsTable
from vsexplore.adapters.scores import Scores
from vsexplore.adapters.wrapping.wrapped import wrap
from vsexplore.api.coverage import compare_coverage, coverage
from vsexplore.api.study import audit, explore
from vsexplore.api.version_space.making import version_space
from vsexplore.api.version_space.space import VersionSpace
from vsexplore.applicants.kinds import Applicants
from vsexplore.applicants.reasons.method import Reasons
from vsexplore.certainty.pairs import boundary_pairs
from vsexplore.core import Diagnostics, Draws, Evidence, Explainer, Problem, Sampler
from vsexplore.core.strategy import Strategy
from vsexplore.data.datasets import credit_default, give_me_some_credit
from vsexplore.data.space import FeatureSpace
from vsexplore.errors import VsexploreError, VsexploreWarning
from vsexplore.explain.anchors import Anchors
from vsexplore.explain.augmentation import FullRegion, GaussianBall
from vsexplore.explain.kmedoids import KMedoids
from vsexplore.explain.mmd_critic import MMDCritic
from vsexplore.explain.profiles import Profiles
from vsexplore.report.loading import load
from vsexplore.report.result import Result
from vsexplore.samplers.forest.sampler import Forest
from vsexplore.samplers.linear.cone import sample_cone
from vsexplore.samplers.linear.polytope import Polytope
from vsexplore.samplers.networks.posterior import Posterior
from vsexplore.samplers.retrain import Retrain
from vsexplore.tables.digest import sha256
from vsexplore.tables.reading import read_table

__all__ = [
    "Anchors",
    "Applicants",
    "Diagnostics",
    "Draws",
    "Evidence",
    "Explainer",
    "FeatureSpace",
    "Forest",
    "FullRegion",
    "GaussianBall",
    "KMedoids",
    "LinearModel",
    "MMDCritic",
    "PointsTable",
    "Polytope",
    "Posterior",
    "Problem",
    "Profiles",
    "Reasons",
    "Result",
    "Retrain",
    "Sampler",
    "Scores",
    "Strategy",
    "VersionSpace",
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
    "sha256",
    "theory",
    "version_space",
    "wrap",
]
