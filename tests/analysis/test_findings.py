import gc

import pytest

from matesweep.analysis.case import Case
from matesweep.analysis.findings import find
from support import SMALL, executed


@pytest.mark.parametrize("split", [False, True])
def test_no_reference_cycle_keeps_the_searches_of_a_reduced_scenario(tmp_path, split):
    plan = executed(*SMALL, f"analysis.split={split}", f"out={tmp_path}")
    gc.collect()
    gc.disable()
    try:
        find(plan.experiment, plan.config.analysis)
        kept = {each.scenario.key for each in gc.get_objects() if type(each) is Case}
    finally:
        gc.enable()
    assert kept <= {("uniform", "E2", "ORG")}
