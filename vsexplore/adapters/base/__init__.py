"""What all adapters share."""

from vsexplore.adapters.base.door import margins_from, users_code
from vsexplore.adapters.base.knock_outs import KnockOuts, knock_outs_of, score_alone
from vsexplore.adapters.base.protocol import (
    Adapter,
    FileOptions,
    Layers,
    ModelFacts,
    adapter_for,
    package_of,
    transformed,
)
from vsexplore.adapters.base.tracing import Column, Walk
from vsexplore.adapters.base.vocabulary import Vocabulary
