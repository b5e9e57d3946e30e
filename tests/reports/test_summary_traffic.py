"""The overview's figures."""

import pytest

from cedarscope.pipeline.analysis import analyze
from cedarscope.reports.overview import overview_of
from support.cedar import message
from support.packets import ACK, CALLEE, CALLER, SYN, Conversation, write
from support.recordings import recording, recordings


def analyzed(name, keys=True):
    found = recording(name)
    return analyze(found.capture, [found.keys] if keys else [])


def counts(analysis):
    return {name: use.count for name, use in analysis.pool.traffic.commands.items.items()}


def test_commands_are_those_that_the_daemons_logged():
    # Counted from the "Calling HandleReq" lines that the daemons wrote while this was recorded.
    logged = {"CCB_REGISTER": 1, "CCB_REQUEST": 4, "UPDATE_STARTD_AD": 6, "UPDATE_SCHEDD_AD": 3, "REQUEST_CLAIM": 1}
    assert logged.items() <= counts(analyzed("healthy-ccb.stock")).items()
    assert counts(analyzed("query-storm.stock"))["QUERY_STARTD_ADS"] == 86


def test_keys_do_not_change_the_totals():
    keyed, keyless = (overview_of(analyzed("healthy.stock", keys)) for keys in (True, False))
    assert keyed.clients == keyless.clients
    assert keyed.daemons == keyless.daemons


@pytest.mark.parametrize("found", recordings(r"healthy(-ccb|-midstream)?\.|partial-get|auth-failure"), ids=str)
def test_every_byte_goes_to_one_client_and_one_command(found):
    analysis = analyze(found.capture)
    coverage, traffic = analysis.coverage, analysis.pool.traffic
    total = coverage.decoded + coverage.encrypted + coverage.unknown + coverage.missed
    assert sum(use.bytes for use in traffic.commands.items.values()) == total
    assert sum(daemon.bytes for daemon in traffic.daemons.items.values()) == total


@pytest.mark.parametrize(
    ("name", "version", "authentication", "ciphers"),
    [
        ("healthy.stock", "23.9", ["TOKEN"], ["AES"]),
        ("25.14/healthy.stock", "25.14", ["TOKEN", "none"], ["AES"]),  # its tools read unauthenticated
        ("healthy.3des", "23.9", ["TOKEN"], ["3DES"]),
        ("healthy.md5", "23.9", ["TOKEN"], ["none"]),
        ("healthy.clear", "23.9", ["none"], ["none"]),
    ],
)
def test_a_daemon_has_its_version_and_security(name, version, authentication, ciphers):
    (collector,) = [group for group in overview_of(analyzed(name, False)).daemons if group.daemon == "collector"]
    assert collector.version.startswith(version)
    assert (collector.authentication, collector.ciphers, collector.hosts) == (authentication, ciphers, ["192.0.2.1"])


def test_the_stormy_client_comes_first():
    client = overview_of(analyzed("query-storm.stock", False)).clients[0]
    assert (client.daemon, client.host, client.commands) == ("tool", "192.0.2.50", 83)


@pytest.mark.parametrize(("to_daemon", "to_client"), [(0.08, 0), (0, 0.08), (0.03, 0.05)])
def test_a_reply_time_splits_alike_wherever_it_is_captured(tmp_path, to_daemon, to_client):
    talk = Conversation().segment(CALLER, flags=SYN).wait(to_daemon).segment(CALLEE, flags=SYN | ACK)
    talk.wait(to_client).ack(CALLER).send(CALLER, message(5, {"Requirements": "true"}), acked=False)
    talk.wait(to_daemon + 0.5).send(CALLEE, message(0)).close()
    (query,) = overview_of(analyze(write(tmp_path / "query.pcap", talk.frames))).commands
    assert query.name == "QUERY_STARTD_ADS"
    assert (query.mean_network_seconds, query.mean_daemon_seconds) == pytest.approx((0.08, 0.5), abs=0.001)
