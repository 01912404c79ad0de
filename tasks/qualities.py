"""Probe qualities: a chain of degradations, or a seeded mix of other qualities."""

from typing import Annotated, ClassVar, Self

from pydantic import NonNegativeFloat, model_validator

from .settings import Call, Distinct, Settings

ORIGINAL = "ORG"
"""The quality of every gallery image."""


class Degradation(Call):
    module: ClassVar[str] = "matesweep.tasks.degradations"


class Quality(Settings):
    steps: tuple[Degradation, ...] = ()
    """Applied in order, on the canvas."""
    severity: NonNegativeFloat | None = None
    """The strength of the noise that stands for those steps in simulated matchers."""
    mix: Annotated[tuple[str, ...], Distinct] = ()
    """Each probe takes its matches from a seeded one of these qualities."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.mix and (self.steps or self.severity is not None):
            raise ValueError("a mix has no steps or severity of its own")
        return self
