"""The `analysis` and `report` settings. Changing them never calls for another search."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from ..tasks.experiment import Experiment
from ..tasks.qualities import ORIGINAL
from ..tasks.settings import Call, Distinct, OneOrMore, Settings, Whole

type Metric = Literal["recall_mp", "recall_ma", "accuracy", "dir", "rank1"]
RATES: tuple[Metric, ...] = ("recall_mp", "recall_ma", "accuracy")


class Rule(Call):
    module: ClassVar[str] = "matesweep.analysis.rules"


class Calibration(Settings):
    """The scenario whose thresholds the others inherit."""

    gallery: str | None = "E2"
    """Null is the first gallery."""
    quality: str = ORIGINAL

    def named(self, experiment: Experiment) -> tuple[str, str]:
        """Its gallery and quality."""
        return self.gallery or experiment.galleries[0].name, self.quality


class Contrast(Settings):
    """A paired gain. A user may give its name alone."""

    name: str
    """`A-B`, for two methods, galleries, policies or qualities."""
    metrics: Annotated[tuple[Metric, ...], OneOrMore, Distinct] = ()
    """By default the three rates, and `rank1` too unless A and B are methods."""
    method: str | None = None
    """Whose rates to compare, unless A and B are methods; by default the first that the run supports."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class Analysis(Settings):
    method: dict[str, Rule] = Field(default_factory=dict)
    """The definition of each method."""
    methods: Literal["all"] | Annotated[tuple[str, ...], OneOrMore, Distinct, Field(min_length=1)] = "all"
    calibration: Calibration = Calibration()
    pooled: bool = False
    """Fit one threshold to all the matchers' scores, instead of one to each matcher's."""
    split: bool = False
    """Fit thresholds on one half of the people and score the other, both ways round."""
    bootstrap: Annotated[Whole, Field(le=10_000)] = 400
    """Replicates for the second interval of a contrast with a fitted threshold."""
    contrasts: Annotated[tuple[Contrast, ...], OneOrMore, Distinct] = ()
    by: str | None = None
    """The probes' attribute that `recall_by_group` splits by."""
    fpir_targets: Annotated[tuple[Annotated[float, Field(gt=0, lt=1)], ...], OneOrMore, Distinct] = (
        0.1,
        0.01,
        0.003,
        0.001,
    )
    export: bool = False
    """Also write the matches as bob's CSV score files."""

    @model_validator(mode="after")
    def _methods_are_defined(self) -> Self:
        if self.methods != "all" and (unknown := set(self.methods) - set(self.method)):
            raise ValueError(f"the method {min(unknown)} is not one of {', '.join(self.method)}")
        return self

    @property
    def rules(self) -> dict[str, Rule]:
        return {name: self.method[name] for name in (self.method if self.methods == "all" else self.methods)}


class Report(Settings):
    question: Literal["methods", "policies", "depth", "size"] = "methods"
    """What the report answers first: which method or which policy is best, or what the images for each
    identity or the number of identities changes."""
    faces: bool = False
    """Show faces. `run` then saves thumbnails in OUT, so check that the data set's licence allows it."""
    figures: bool = True
    """Draw the figures. Without them the report keeps its text and tables, and takes a moment."""
    fonts: Annotated[tuple[str, ...], OneOrMore] = ()
    """Installed font families, for the letters in names that DejaVu Sans lacks."""
