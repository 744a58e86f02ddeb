"""The samplers whose draws a release is held to."""

from dataclasses import dataclass

from vsexplore.core import Sampler, Traits
from vsexplore.explain.augmentation import Augmentation, can_honour
from vsexplore.samplers.choice import can_compare


@dataclass(frozen=True)
class Judges:
    sampler: Sampler
    checker: Sampler | None
    """A second sampler, which must agree."""
    repeats: int
    augmentation: Augmentation
    has_comparisons: bool
    """Whether the evidence holds signs or reasons."""

    @property
    def check_sees_augmentation(self) -> bool:
        return self.checker is not None and can_honour(self.checker, self.augmentation)

    @property
    def check_sees_comparisons(self) -> bool:
        return self.checker is not None and (can_compare(self.checker) or not self.has_comparisons)

    @property
    def has_unchecked_misfits(self) -> bool:
        """Whether models that miss a label could hide a leak."""
        return Traits.of(self.sampler).keep_misfits and not self.check_sees_augmentation

    @property
    def of_pilots(self) -> Sampler:
        return self.checker or self.sampler

    @property
    def of_lies(self) -> list[Sampler]:
        """The samplers that judge invented lies. Beside a check, the main sampler does so only if
        it is exact, or fits evidence that the check cannot."""
        if self.checker is None:
            return [self.sampler]
        check_sees_all = self.check_sees_augmentation and self.check_sees_comparisons
        if check_sees_all and not Traits.of(self.sampler).exact:
            return [self.checker]
        return [self.sampler, self.checker]
