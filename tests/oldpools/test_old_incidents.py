"""The built captures are current, read in full, and get the verdicts of the incidents that they stand for."""

import gzip

import pytest

from cedarscope.pipeline.analysis import analyze
from oldpools.incidents import ANNOUNCED, DELIVERED, INCIDENTS
from oldpools.pool import CLAIM_KEY, OLD_CLAIM_KEY, TRANSFER_KEY
from oldpools.store import contents
from support.command import run_on
from support.recordings import PCAPS, recording, recordings

built = pytest.mark.parametrize("one", recordings("^built/"), ids=str)


def test_each_incident_is_stored_and_listed_and_nothing_else_is():
    assert {one.scenario for one in recordings("^built/")} == INCIDENTS.keys()
    readme = (PCAPS / "README.md").read_text()
    assert [name for name in INCIDENTS if f"(built/{name}.raw)" not in readme] == []


@built
def test_the_stored_files_are_current(one):
    stored = {path.name: path.read_bytes() for path in one.capture.parent.iterdir()}
    stored[one.capture.name] = gzip.decompress(stored[one.capture.name])
    assert stored == contents(one.scenario), "run `cd tests && python -m oldpools`"


@built
def test_every_byte_is_decoded_and_only_the_finding_due_is_raised(one):
    analysis, expected = analyze(one.capture), one.expected
    assert (analysis.coverage.unknown, analysis.coverage.encrypted) == (0, 0)
    alarms = [finding for finding in analysis.findings if finding.severity != "note"]
    assert [finding.name for finding in alarms] == ([expected["due"]] if expected else [])
    for finding in alarms:
        assert f"192.0.2.{expected['host']}" in finding.hosts
        assert expected.get("evidence", {}).items() <= finding.evidence.items()


@built
def test_each_transfer_is_tied_to_its_job_and_lists_the_files_sent(one):
    transfers = run_on(one, "transfers", "--json", keys=False).rows()
    assert {transfer["job"] for transfer in transfers} == {"1.0"}
    whole = [
        (file["name"], transfer["direction"], file["delivered"])
        for transfer in transfers
        for file in transfer["files"]
        if file["announced"] is not None and file["announced"] == file["delivered"]
    ]
    assert whole == [(file["name"], file["direction"], file["size"]) for file in one.truth["files"]]


@built
def test_old_claim_ids_and_transfer_keys_are_masked(one):
    runs = (["analyze", "--json"], ["messages", "-v"], ["jobs", "--json"], ["jobs", "--job", "1.0"], ["transfers"])
    shown = "".join(run_on(one, *words, keys=False).out for words in runs)
    assert "<192.0.2.11:32770>" in shown
    assert [secret for secret in (CLAIM_KEY, OLD_CLAIM_KEY, TRANSFER_KEY) if secret in shown] == []


def test_a_gap_of_gigabytes_still_gives_both_sizes():
    one = recording("built/old-partial-get.raw")
    assert one.capture.stat().st_size < 20_000
    assert f"{DELIVERED:,} of {ANNOUNCED:,}" in " ".join(run_on(one, "analyze", keys=False).out.split())


def test_an_old_ad_has_its_types_from_the_trailer_and_a_windows_path_as_sent():
    messages = run_on(recording("built/old-spool-failure.raw"), "messages", "--json", keys=False).rows()
    job = next(message["fields"]["job"] for message in messages if message["type"] == "ACTIVATE_CLAIM")
    assert (job["MyType"], job["TargetType"], job["Iwd"]) == ("Job", "Machine", "C:\\Users\\alice\\run\\")
