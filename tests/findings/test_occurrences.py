"""One cause is one finding, which keeps its occurrences. The captures are built: the lab has too few hosts."""

import itertools
import json

import pytest

from cedarscope.capture.facts import CaptureFacts
from cedarscope.findings import store as limits
from cedarscope.findings.catalogue import CATALOGUE
from cedarscope.findings.kind import CULPRIT, NETWORK_OR_DAEMON, Cause, Kind
from cedarscope.findings.occurrence import ERROR, Occurrence
from cedarscope.findings.store import FindingStore
from cedarscope.live.news import OVER, RAISED, WITHDRAWN
from cedarscope.pool.party import Party
from cedarscope.pool.pool import Pool
from cedarscope.streams.flow import CALLER
from support.built_pools import COLLECTOR, cut_input, slot_ad, update
from support.command import run
from support.judging import alarms, announcements, judge
from support.packets import START, Conversation, merge, write


def address(number):
    return f"10.1.{number // 250}.{number % 250 + 1}"


def updating(number, times, port=40000, first_sequence=1):
    host = f"node{number}.pool.example"
    talk = Conversation((address(number), port), COLLECTOR, START + times[0] + number / 100).connect()
    for sequence, (before, time) in enumerate(itertools.pairwise([times[0], *times]), first_sequence):
        talk.wait(time - before).send(CALLER, update(slot_ad(f"slot1@{host}", host, sequence)))
    return talk.frames


def dying_in_turn(dying):
    """Node 0 lives. Each other stops 20 s after the one before."""
    ends = [20 * dying + 150, *(60 + 20 * number for number in range(dying))]
    return merge(*(updating(number, range(0, end, 10)) for number, end in enumerate(ends)))


def test_dead_hosts_are_one_finding_that_names_each():
    (finding,) = alarms(judge(dying_in_turn(3)))
    assert (finding.name, finding.count) == ("updates-stopped", 3)
    assert [each.parties[0].machine for each in finding.occurrences] == [f"node{n}.pool.example" for n in (1, 2, 3)]
    assert all(f"node{number}.pool.example" in finding.summary for number in (1, 2, 3))


def test_live_names_each_newly_dead_host():
    told = [news for news, _ in announcements(dying_in_turn(12))]
    assert {news.status for news in told} == {RAISED}
    assert [news.finding.machines[0] for news in told] == [f"node{number}.pool.example" for number in range(1, 13)]
    assert len({news.finding.id for news in told}) == 1


@pytest.mark.parametrize(("port", "status"), [(40000, WITHDRAWN), (40001, OVER)])
def test_live_says_when_a_silent_host_is_heard_again(port, status):
    """On its old connection it was only slow. On a new one it had been away."""
    if port == 40000:
        returning = updating(1, [*range(0, 60, 10), 150])
    else:
        returning = updating(1, range(0, 60, 10)) + updating(1, [150], port, 7)
    frames = merge(updating(0, range(0, 180, 10)), returning)
    assert [news.status for news, _ in announcements(frames)] == [RAISED, status]
    assert [finding.over > 0 for finding in alarms(judge(frames))] == [True] * (status == OVER)


@pytest.fixture(scope="module")
def many_cut_inputs(tmp_path_factory):
    frames = merge(*(cut_input("data", START + number / 10, address(number)) for number in range(300)))
    return write(tmp_path_factory.mktemp("cut") / "pool.pcap", frames)


def test_one_access_point_that_cuts_every_transfer_is_one_finding(many_cut_inputs):
    report = json.loads(run("analyze", many_cut_inputs, "--json").out)
    (finding,) = [finding for finding in report["findings"] if finding["severity"] == ERROR]
    assert finding["count"] == len(finding["occurrences"]) == 300
    assert set(finding["hosts"]) == {"192.0.2.2", *map(address, range(300))}
    assert len(run("analyze", many_cut_inputs).out.splitlines()) < 80


def test_a_chosen_host_is_told_its_own_occurrence(many_cut_inputs):
    result = run("analyze", many_cut_inputs, "--host", address(260), "--fail-on", "error")
    findings = result.out.partition("\nCapture\n")[0]
    assert result.status == 1
    assert address(260) in findings and address(0) not in findings


def test_a_host_that_was_never_seen_does_not_pass(many_cut_inputs):
    result = run("analyze", many_cut_inputs, "--host", "10.9.9.9", "--fail-on", "error")
    assert result.status == 2
    assert "10.9.9.9" in result.out + result.err


def test_every_declared_cause_is_a_finding():
    declared = {name for kind in CATALOGUE.values() for cause in kind.explained_by for name in cause.names.split()}
    assert declared <= CATALOGUE.keys()


def chain():
    """A store for three findings, of which each explains the next."""

    def kind(name, *causes):
        explained_by = tuple(Cause(cause, CULPRIT, 5.0) for cause in causes)
        return Kind(name, NETWORK_OR_DAEMON, ERROR, "", "", "", "", explained_by=explained_by)

    return FindingStore(Pool(CaptureFacts()), [kind("root"), kind("middle", "root"), kind("leaf", "middle")], 3600, ())


def happening(name, time=START, machine="ep1"):
    return Occurrence(name, name, time, 1, [Party(machine, f"{machine} address")])


@pytest.mark.parametrize("order", list(itertools.permutations(["root", "middle", "leaf"])), ids=" ".join)
def test_the_root_cause_stands_in_whichever_order_they_come(order):
    store = chain()
    reported = {name: store.report(happening(name)) for name in order}
    assert [finding.name for finding in store.findings()] == ["root"]
    store.withdraw(reported["root"])
    assert [finding.name for finding in store.findings()] == ["middle"]


@pytest.mark.parametrize("apart", [{"time": START + 60}, {"machine": "ep2"}], ids=str)
def test_a_cause_explains_nothing_at_another_time_or_place(apart):
    store = chain()
    store.report(happening("root"))
    store.report(happening("middle", **apart))
    assert {finding.name for finding in store.findings()} == {"root", "middle"}


def test_like_occurrences_beyond_the_limit_are_still_counted():
    store, many = chain(), 3 * limits.MAX_ALIKE
    for second in range(many):
        store.report(happening("root", START + second))
    (finding,) = store.findings()
    assert (finding.count, len(finding.occurrences), finding.last) == (many, limits.MAX_ALIKE, START + many - 1)


def test_only_the_latest_findings_of_a_name_are_kept():
    store = chain()
    store.report(happening("leaf"))
    for number in range(limits.MAX_FINDINGS + 5):
        store.report(happening("root", START + 100 + number, f"ep{number}"))
    kept = [finding.machines for finding in store.findings() if finding.name == "root"]
    assert kept == [[f"ep{number}"] for number in range(5, limits.MAX_FINDINGS + 5)]
    assert len(store.findings()) == len(kept) + 1
