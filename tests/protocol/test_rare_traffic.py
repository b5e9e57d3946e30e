"""Proxies, plug-ins, the startd's socket pair and rare commands. captures/README.md describes the real captures."""

from pathlib import Path

import pytest

from cedarscope.protocol.commands import CLIENT, SERVER, numbers_of
from cedarscope.records.events import ConnectionOpened
from support import packets
from support.cedar import Decoded, message
from support.packets import Conversation

CAPTURES = Path(__file__).parent / "captures"
C, S = CLIENT, SERVER


def decoded_from(name, with_keys=True):
    keys = [CAPTURES / name / "keys.log"] if with_keys else []
    return Decoded(packets.read(CAPTURES / name / "capture.pcap.gz"), keys)


def talk(*turns, wire=None):
    wire = wire or Conversation().connect()
    for side, data in turns:
        wire.send(side, data)
    return Decoded(wire.close().frames)


def shown(decoded):
    return str([one.shown(show_secrets=False) for one in decoded.messages])


def loopback():
    return Conversation(("127.0.0.1", 40000), ("127.0.0.1", 41000))


def test_a_real_socket_pair_is_read_and_is_no_command():
    decoded = decoded_from("url-password")
    ours = [one for one in decoded.messages if one.connection.socket_pair]
    assert [one.type for one in ours] == ["STARTER_SLOT", "STARTER_SECRETS"] + ["STARTER_UPDATE"] * 3
    assert list(ours[1].shown(show_secrets=True)["secrets"]) == ["bytes"]
    assert {event.connection.socket_pair for event in decoded.events if isinstance(event, ConnectionOpened)} == {False}
    assert decoded.coverage.unknown == 0


@pytest.mark.parametrize("starter", [C, S])
def test_a_socket_pair_is_recognised_in_mid_stream(starter):
    update = message(0, {"CondorScratchDir": '"/x"'})
    turns = [(starter, update), (starter, message(2, {"Color": 1})), (1 - starter, message({"Result": "true"}))]
    decoded = talk(*turns, wire=loopback())
    assert decoded.types == ["STARTER_UPDATE", "STARTER_UPDATE", "STARTER_UPDATE_REPLY"]
    assert decoded.messages[0].connection.socket_pair
    assert not decoded.messages[0].from_client


@pytest.mark.parametrize("wire", [loopback(), loopback().connect()], ids=["late", "whole"])
def test_a_collector_on_loopback_is_no_socket_pair(wire):
    decoded = talk((C, message(0, {"Name": '"slot1"', "MyAddress": '"<a:1>"', "JobState": 1})), wire=wire)
    assert (decoded.types, decoded.messages[0].connection.socket_pair) == (["UPDATE_STARTD_AD"], False)


def test_real_rare_commands_are_decoded_whole():
    decoded = decoded_from("rare-commands")
    names = """HAD_ALIVE_CMD HAD_SEND_ID_CMD REPLICATION_LEADER_VERSION REPLICATION_NEWLY_JOINED_VERSION DIRECT_ATTACH
        REPLICATION_SOLICIT_VERSION REPLICATION_TRANSFER_FILE_NEW DELEGATE_GSI_CRED_STARTER UPDATE_HAD_AD"""
    assert {one.connection.command for one in decoded.messages} - {-1} == set(numbers_of(names))
    assert (decoded.coverage.unknown, decoded.coverage.encrypted) == (0, 0)


BLOB = (6, b"SECRET")
BUILT = {
    "COMMAND_DATA_SLOT": [(C, [{"ClaimId": '"<a:1>#1#2#SECRET"'}, {}]), (S, [{"Result": '"Success"'}, {}])],
    "GIVE_MATCHES": [(C, [1, "<a:1>#1#2#SECRET"]), (S, [1, 1, "<a:1>", "<a:1>#1#3#SECRET", {}])],
    "DAGMAN_GENERIC": [(C, [{"Anything": '"SECRET"'}]), (S, [{"Result": "true"}])],
    "DELEGATE_GSI_CRED_SCHEDD": [(C, [1, 0]), (S, BLOB), (C, BLOB), (S, [1])],
    "FETCH_PROXY_DELEGATION": [(C, ["SECRET"]), (S, [1]), (C, BLOB), (S, BLOB)],
    "UPDATE_GSI_CRED": [(C, [1, 0]), (C, [6, 262144]), (C, [b"SECRET"]), (S, [1])],
    "PLACEMENT_USER_LOGIN": [(C, [{}]), (S, [{"Anything": '"SECRET"'}])],
    "QUERY_HIST_STARTD_LIST": [(C, [0, 99, 0, "*"]), (S, ["ep1", "\n", ""])],
    "QUERY_STARTUP_LIMITS": [(C, [{}]), (S, [{"Tag": 1}]), (S, [{"Last": "true"}])],
    "QUERY_OCU_FROM_USERREC": [(C, [{}]), (S, [1, {"Owner": '"alice"'}])],
}


@pytest.mark.parametrize("name", BUILT)
def test_a_built_rare_command_is_decoded_and_shows_no_credential(name):
    (_, first), *rest = BUILT[name]
    decoded = talk((C, message(*numbers_of(name), *first)), *[(side, message(*items)) for side, items in rest])
    assert (decoded.types[0], len(decoded.types), decoded.coverage.unknown) == (name, len(BUILT[name]), 0)
    assert "SECRET" not in shown(decoded)


@pytest.mark.parametrize("with_keys", [False, True])
def test_a_delegated_proxy_is_a_complete_transfer(with_keys):
    transfers = decoded_from("healthy-proxy", with_keys).transfers
    assert [(one.outcome, [file.kind for file in one.files]) for one in transfers] == [("complete", ["credential"])] * 2


@pytest.mark.parametrize("with_keys", [False, True])
def test_a_failed_delegation_is_laid_to_the_side_that_failed_first(with_keys):
    decoded = decoded_from("delegation-fails", with_keys)
    assert len(decoded.transfers) == 2
    for transfer in decoded.transfers:
        assert (transfer.outcome, transfer.failed_side, transfer.out_of_turn) == ("failed", transfer.receiver, False)
        assert "delegate the X.509 proxy" in transfer.reason
        assert transfer.hold_code == (12 if with_keys else None)
    assert decoded.coverage.unknown == 0


def upload(item, *body, ack):
    """An output transfer of one item."""
    go_ahead = message({"Result": 2})
    opening = [(C, message(61001, "key") + message(1, {}) + message(item) + message("name") + message(300))]
    ending = [(C, message(0) + message(ack)), (S, message(ack))]
    return talk(*opening, (S, go_ahead + message(300)), (C, go_ahead), *body, *ending).transfers[0]


def test_a_sender_that_cannot_sign_has_failed():
    transfer = upload(4, (S, message(*BLOB)), (C, message(0)), ack={"Result": 1, "HoldReasonCode": 13})
    assert (transfer.outcome, transfer.failed_side, transfer.hold_code) == ("failed", transfer.sender, 13)
    assert transfer.delegation_failed
    assert not transfer.files[0].complete


def test_a_real_plugins_error_is_on_the_transfer():
    (result,) = decoded_from("url-password").transfers[0].url_results
    assert (result.succeeded, result.http_status) == (False, 404)
    assert result.error == "The requested URL returned error: 404"
    assert "127.0.0.1:8099/gone" in result.url
    assert "MADEUP" not in result.url


@pytest.mark.parametrize(("code", "error", "status"), [(0, "", None), (1, "Failed to connect to host port 443", None)])
def test_an_uploads_result_is_on_the_transfer(code, error, status):
    report = {"SubCommand": 7, "OutputDestination": '"https://bob:SECRET@host/out"', "Result": code}
    transfer = upload(999, (C, message(report | {"ErrorString": f'"{error}"'})), ack={"Result": 0})
    (result,) = transfer.url_results
    assert (result.succeeded, result.error, result.http_status) == (not code, error, status)
    assert result.url.endswith("host/out")
    assert "SECRET" not in result.url


def sealed(size, first=False):
    """An AES packet of a message of that size, under a key that nobody has."""
    length = size + (32 if first else 16)
    return b"\x01" + length.to_bytes(4) + b"\xee" * length


def from_lengths(*items):
    """An output transfer with no key. After its first file come `items`, as pairs of a side and a size."""
    greeting = message(60010, {"Command": 61001, "UseSession": '"YES"', "Sid": '"s"', "CryptoMethods": '"AES"'})
    turns = [(C, greeting + sealed(30, first=True)), *[(C, sealed(size)) for size in (60, 8, 20, 8)]]
    turns += [(S, sealed(70, first=True) + sealed(8)), *[(C, sealed(size)) for size in (45, 8, 16, 100)]]
    return talk(*turns, *[(side, sealed(size)) for side, size in items]).transfers[0]


URL_ITEM = [(C, 8), (C, 20), (C, 50)]


@pytest.mark.parametrize(
    ("items", "ack", "due"),
    [
        ([], 140, ("complete", False, False)),
        ([], 232, ("unknown", True, False)),
        ([], 900, ("unknown", True, False)),
        (URL_ITEM, 173, ("complete", False, False)),
        (URL_ITEM, 232, ("unknown", False, True)),
        (URL_ITEM, 378, ("unknown", True, False)),
        ([*URL_ITEM, (S, 500)], 140, ("complete", False, False)),
        ([(C, 8), (C, 20), (S, 620), (C, 2500)], 140, ("complete", False, False)),
    ],
)
def test_with_no_key_an_ack_is_judged_by_its_length(items, ack, due):
    transfer = from_lengths(*items, (C, 8), (C, 90), (S, ack))
    assert (transfer.outcome, transfer.suspect, transfer.unclear_ack) == due
