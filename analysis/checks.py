"""Analysis settings that can be judged only against an experiment. They are checked before any work."""

import pyarrow.compute as pc

from ..tasks.cohort import Cohort
from ..tasks.errors import InputError
from ..tasks.experiment import Experiment
from .contrasts import pairs_of
from .settings import Analysis

MAX_GROUPS = 200


def check(settings: Analysis, experiment: Experiment, cohort: Cohort) -> None:
    pairs_of(settings, experiment)
    if settings.by is not None:
        groups = pc.count_distinct(cohort.column(settings.by, cohort.probes), "all").as_py()
        if groups > MAX_GROUPS:
            raise InputError(f"analysis.by={settings.by} has {groups:,} values; the limit is {MAX_GROUPS}")
