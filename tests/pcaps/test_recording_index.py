"""pcaps/, its index and the scenarios that record it stay in step. Needs no root."""

import pytest

from lab import index
from lab.recorder import parse_name
from lab.scenarios import SCENARIOS
from lab.shell import LabError
from oldpools.incidents import INCIDENTS
from support.recordings import PCAPS

# The benchmark's load is too large to keep, and recordings with several faults are beside the tests that read them.
ELSEWHERE = {"busy", *(path.parent.name for path in PCAPS.parent.glob("tests/findings/captures/*/keys.log"))}


def test_the_index_is_current():
    assert (PCAPS / "README.md").read_text().endswith(index.table()), "run `python -m tests.lab index`"


def test_every_scenario_but_the_benchmark_is_recorded_and_every_recording_can_be_made_again():
    recorded = [folder for folder in index.recorded() if folder.parts[0] != "built"]
    assert {parse_name(one.name)[0] for one in recorded} == SCENARIOS.keys() - ELSEWHERE


def test_a_finding_is_due_for_each_fault_and_for_no_healthy_pool():
    faults = {title for title in [*SCENARIOS, *INCIDENTS] if not title.startswith("healthy")} - ELSEWHERE
    assert index.findings_due().keys() == faults


@pytest.mark.parametrize("name", ["healthy", "healthy.aes", "healty.stock", "../healthy.stock"])
def test_a_name_that_is_no_scenario_and_mode_is_refused(name):
    with pytest.raises(LabError, match="is not SCENARIO"):
        parse_name(name)
