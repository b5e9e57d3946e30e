"""Holds the dissector's expert items to Python's findings."""

from collections import defaultdict
from itertools import permutations

from cedarscope import api
from cedarscope.wireshark.declarations import FINDINGS
from support import packets
from support.cedar import message
from support.command import run_on
from support.packets import START, Conversation
from support.recordings import recording, recordings
from wireshark.combined import CombinedCapture

# Python also infers findings from encrypted traffic and from other connections, so it may find more than these.
SEEN_WITHOUT_KEYS = {
    "23.9/auth-failure.stock": {"auth-failed"},
    "23.9/collector-restart.stock": {"stale-session"},
    "23.9/partial-get.stock": {"partial-get"},
}
SEEN_IN_EXPORTS = r"/(healthy|auth-failure|.*-token|collector-restart|denied|.*-updates|.*partial-get|write-failure)\."


def raised(tshark, folder, paths):
    """The names of the expert items for each of some captures."""
    combined = CombinedCapture(folder / "combined.pcapng", {name: packets.read(path) for name, path in paths.items()})
    fields = [f"cedar.finding.{name.replace('-', '_')}" for name in FINDINGS]
    found = defaultdict(set)
    for number, *flags in tshark.rows(combined.path, " ".join(["frame.number", *fields]), only=" or ".join(fields)):
        found[combined.name_of(number)] |= {name for name, flag in zip(FINDINGS, flags, strict=True) if flag}
    return {name: found[name] for name in paths}


def found_by_python(capture, keys=()):
    """With those that another finding explains, since Wireshark looks for no causes."""
    occurrences = [each for finding in api.analyze(capture, keys).findings for each in finding.occurrences]
    return {told.name for each in occurrences for told in (each, *each.all_consequences())} & set(FINDINGS)


def test_no_item_is_raised_on_a_capture_that_python_does_not_find(tshark, tmp_path):
    items = raised(tshark, tmp_path, {each.name: each.capture for each in recordings()})
    unfounded = {name: names - found_by_python(recording(name).capture) for name, names in items.items() if names}
    assert {name: names for name, names in unfounded.items() if names} == {}
    assert SEEN_WITHOUT_KEYS.items() <= items.items()


def test_the_items_of_an_export_are_python_s_findings(tshark, tmp_path):
    exports, findings = {}, {}
    for index, each in enumerate(recordings("^(?!.*/healthy-)")):
        exports[each.name] = tmp_path / f"{index}.pcapng"
        run_on(each, "export", "-o", exports[each.name])
        findings[each.name] = found_by_python(each.capture, each.keys)
    items = raised(tshark, tmp_path, exports)
    assert [name for name in exports if items[name] - findings[name]] == []
    assert [each.name for each in recordings(SEEN_IN_EXPORTS) if items[each.name] != findings[each.name]] == []
    assert set().union(*items.values()) == set(FINDINGS)


def updates(numbers, transport, seconds=5, clock=lambda number, index: number):
    talk = Conversation().connect() if transport == "tcp" else None
    datagrams = []
    for index, number in enumerate(numbers):
        ad = {"Name": '"slot1@ep1"', "MyType": '"Machine"', "MyAddress": '"<192.0.2.11:9618>"', "DaemonStartTime": 1}
        data = message(0, ad | {"UpdateSequenceNumber": number, "MyCurrentTime": clock(number, index)})
        if talk:
            talk.wait(seconds).send(0, data)
        else:
            datagrams.append(packets.datagram(data[5:], time=START + seconds * index))
    return talk.frames if talk else datagrams


def test_updates_in_any_order_get_python_s_verdict(tshark, tmp_path):
    orders = [(1, *rest) for rest in permutations((2, 3, 4))] + [(1, 3, 4, 5), (1, 2, 2, 3)]
    built = {(order, transport): updates(order, transport) for order in orders for transport in ("udp", "tcp")}
    built["two connections race"] = updates((2, 1, 3), "tcp", seconds=0.1)
    built["a slot's name is used again"] = updates((7, 8, 1, 2), "udp", clock=lambda number, index: index)
    paths = {name: packets.write(tmp_path / f"{index}.pcap", built[name]) for index, name in enumerate(built)}
    items = raised(tshark, tmp_path, paths)
    assert items == {name: found_by_python(path) for name, path in paths.items()}
    assert items[(1, 3, 4, 2), "udp"] == {"reordered-update"}
    assert items[(1, 3, 4, 5), "udp"] == items["two connections race"] == items["a slot's name is used again"] == set()


def test_a_close_while_a_message_is_due_is_noted_with_no_verdict(tshark):
    capture = recording("reset-on-output.stock").capture
    ((expert,),) = tshark.rows(capture, "_ws.expert.message", only="cedar.cut_short")
    assert "cut-short: the server closed while FILE_DATA was due from the client" in expert
    assert tshark.rows(recording("healthy.stock").capture, "frame.number", only="cedar.cut_short") == []
