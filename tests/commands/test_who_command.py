from datetime import datetime

import pytest

from cedarscope import api
from cedarscope.pool.usage import KEYS
from cedarscope.reports.overview import overview_of
from support.cedar import message
from support.command import run, run_on
from support.judging import alarms, judge
from support.packets import Conversation, merge, read, write
from support.recordings import recording

STORM = recording("25.14/shared-host-storm.stock")
HEALTHY = recording("healthy.stock")
BOB, ALICE = "bob@pool.example", "alice@pool.example"


def rows(found, by, *words, keys=True):
    return run_on(found, "who", "--by", by, "--json", *words, keys=keys).rows()


def query(ad, port, at=0.0, seconds=0.0):
    talk = Conversation(("192.0.2.50", port), ("192.0.2.1", 9618)).wait(at).connect().send(0, message(5, ad))
    return talk.wait(seconds).send(1, message(0)).close().frames


@pytest.mark.parametrize("keys", [True, False])
def test_users_of_one_host_are_told_apart(keys):
    users = {row["user"]: row for row in rows(STORM, "user", keys=keys)}
    assert next(iter(users)) == BOB
    assert users[BOB]["hosts"] == users[ALICE]["hosts"] == ["192.0.2.50"]
    assert users[ALICE]["requests"] == 3
    assert users[BOB]["unanswered"] + users[ALICE]["unanswered"] == STORM.truth["queries_dropped"]


def test_a_constraint_comes_with_its_projection_and_its_user():
    queries = {row["users"][0]: row for row in rows(STORM, "constraint", "--host", "192.0.2.50")}
    assert (queries[BOB]["constraint"], queries[BOB]["projection"]) == ("((Memory > 1024))", "")
    assert {"Name", "State"} <= set(queries[ALICE]["projection"].split())
    assert queries[BOB]["daemon_seconds"] > queries[ALICE]["daemon_seconds"]
    assert {row["constraint"] for row in rows(STORM, "constraint", keys=False)} == {None}


def test_tokens_show_their_claims_with_no_keys_and_never_themselves():
    bob, *others = rows(STORM, "token", keys=False)
    lifetime = datetime.fromisoformat(bob["expires"]) - datetime.fromisoformat(bob["issued"])
    assert (bob["subject"], bob["scope"], lifetime.total_seconds()) == (BOB, "condor:/READ", 3600)
    assert {row["expires"] for row in others} == {None}
    assert "eyJ" not in run_on(STORM, "who", "--by", "token").out + str([bob, *others])


def test_an_expired_token_is_listed_as_refused():
    expired = rows(recording("expired-token.stock"), "token", keys=False)[0]
    assert (expired["hosts"], expired["refused"]) == (["ep2.pool.example"], expired["requests"])


def test_a_resumed_session_has_the_user_who_opened_it():
    assert None not in {row["user"] for row in rows(HEALTHY, "user")}


def test_attached_late_the_versions_come_from_ads():
    found = recording("healthy-midstream.stock")
    (row,) = rows(found, "version")
    assert row["version"] == found.truth["version"]
    assert {"startd", "master"} <= set(row["daemons"])


@pytest.mark.parametrize(
    ("mode", "weakness"),
    [("stock", None), ("3des", "old cipher"), ("raw", "no identity, readable on the wire")],
)
def test_weak_security_comes_first(mode, weakness):
    assert rows(recording(f"healthy.{mode}"), "auth", keys=False)[0]["weakness"] == weakness


@pytest.mark.parametrize("name", ["healthy.stock", "healthy-udp.clear", "healthy-midstream.stock"])
def test_every_key_divides_the_same_traffic_as_the_overview_counts(name):
    found = recording(name)
    analysis = api.analyze(found.capture, found.keys)
    uses = analysis.pool.traffic.commands.items.values()
    for by in ("host", "user", "version", "auth", "command"):
        usage = api.who(found.capture, found.keys, by)
        assert sum(row.bytes for row in usage) == sum(use.bytes for use in uses)
        assert sum(row.requests for row in usage) == sum(use.count for use in uses)
    assert usage[0].key["command"] in [command.name for command in overview_of(analysis).commands]


def test_a_span_counts_only_the_updates_within_it():
    def updates(*words):
        return sum(row["requests"] for row in rows(HEALTHY, "command", *words) if row["command"] == "UPDATE_STARTD_AD")

    assert 0 < updates("--until", "+8") == updates() - updates("--since", "+8") < updates()


@pytest.mark.parametrize("by", KEYS)
def test_a_querys_secrets_and_control_characters_are_not_shown(by, tmp_path):
    ad = {"Requirements": 'SitePassword == "hunter2" && Name == "\x1b[2J"', "Projection": '"Name"'}
    capture = write(tmp_path / "query.pcap", query(ad, 40000))
    for words in ([], ["--json"]):
        out = run("who", capture, "--by", by, *words).out
        assert ("hunter2" in out, "\x1b" in out, "SitePassword" in out) == (False, False, by == "constraint")


def test_the_library_refuses_an_unknown_key():
    with pytest.raises(api.CedarscopeError, match="choose from host"):
        api.who(HEALTHY.capture, by="colour")


@pytest.mark.parametrize("keys", [True, False])
def test_a_storm_names_the_user_and_with_keys_the_query(keys):
    (finding,) = alarms(judge(read(STORM.capture), STORM.keys if keys else None))
    assert (BOB in finding.summary, ALICE in finding.summary, finding.evidence["user"]) == (True, False, BOB)
    assert ("whole ads, with the constraint ((Memory > 1024))" in finding.summary) == keys


@pytest.mark.parametrize(("wait", "is_storm"), [(1, True), (0.05, False)])
def test_nameless_clients_of_one_host_are_told_apart_by_their_queries(wait, is_storm):
    storm = [query({"Requirements": "Cpus > 1"}, 40000 + n, n / 10) for n in range(60)]
    others = [query({"Projection": '"Name"'}, 50000 + n, 3 + n, wait) for n in range(3)]
    findings = alarms(judge(merge(*storm, *others)))
    assert [finding.evidence["constraint"] for finding in findings] == ["Cpus > 1"] * is_storm
