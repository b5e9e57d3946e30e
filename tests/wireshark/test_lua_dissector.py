"""What a user of Wireshark sees."""

import random
import re
import subprocess
from collections import defaultdict
from xml.etree import ElementTree

import pytest

from cedarscope.streams.flow import CALLEE, CALLER
from support import packets
from support.cedar import message
from support.command import run_on
from support.packets import Conversation
from support.recordings import recording, recordings
from wireshark.combined import CombinedCapture

INFO = "_ws.col.Info"
CLAIM = "<192.0.2.11:9618>#1700000000#7"
KEY = "0123456789abcdef" * 3
VARIED = r"23.9/(healthy.(raw|md5)|healthy-udp.(raw|clear)|healthy-midstream.clear|write-failure.clear)|old-6|old-7"


def update(number, **attributes):
    return message(0, {"Name": '"slot1@ep1"', "UpdateSequenceNumber": number, "DaemonStartTime": 1, **attributes})


def album_of(folder, chosen):
    return CombinedCapture(folder / "combined.pcapng", {each.name: packets.read(each.capture) for each in chosen})


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    return album_of(tmp_path_factory.mktemp("varied"), recordings(VARIED))


def test_a_partial_get_is_counted_in_64_bits(tshark):
    old = recording("built/old-partial-get.raw")
    (file,) = [
        file
        for row in run_on(old, "transfers", "--json").rows()
        for file in row["files"]
        if file["delivered"] < file["announced"]
    ]
    ((expert,),) = tshark.rows(old.capture, "_ws.expert.message", only="cedar.finding.partial_get")[:1]
    assert (
        f"of {file['name']} closed after {file['delivered']:,} bytes of the {file['announced']:,} announced" in expert
    )


def test_two_passes_show_the_same_as_one(tshark, varied):
    fields = f"frame.number {INFO} cedar.type cedar.command cedar.sid cedar.ad.attr cedar.file.name cedar.file.size"
    once = tshark.rows(varied.path, fields)
    assert len(once) > 1000
    assert tshark.rows(varied.path, fields, "-2") == once


def test_a_second_pass_draws_the_same_tree_from_the_archive(tshark, varied):
    def details(*words):
        return [line for line in tshark.run(varied.path, "-O", "cedar", *words).splitlines() if line.startswith(" ")]

    once = details()
    assert len(once) > 10000
    assert details("-2") == once


def test_an_ad_of_many_lines_is_listed_whole(tshark, tmp_path):
    ad = {f"A{index}": index for index in range(2500)}
    path = packets.write(tmp_path / "built.pcap", Conversation().connect().send(CALLER, message(5, ad)).frames)
    assert tshark.rows(path, "cedar.ad.attr", only="cedar.ad") == [(",".join(f"{n} = {v}" for n, v in ad.items()),)]


@pytest.mark.parametrize(
    "field", ["command", "sealed", "call", "ad.name", "ad.type", "ad.attr", "file.size", "value.rval"]
)
def test_a_filter_alone_finds_what_the_whole_tree_has(tshark, varied, field):
    def frames(*words):
        lines = tshark.run(varied.path, "-Y", f"cedar.{field}", *words)
        return re.findall(r"^ *(\d+) +-?\d+\.\d+ ", lines, re.MULTILINE)

    alone = frames()
    assert alone
    assert alone == frames("-P", "-O", "udp")  # printing any detail makes the tree visible


def test_the_info_column_needs_no_tree(tshark, varied):
    with_tree = tshark.rows(varied.path, f"{INFO} cedar.ad.attr")
    lines = tshark.run(varied.path, "-o", 'gui.column.format:"Protocol","%p","Info","%i"').splitlines()
    assert [line.split(None, 1)[1] for line in lines if line.split()[0] == "CEDAR"] == [row[0] for row in with_tree]


def test_the_first_frame_has_its_columns_too(tshark, tmp_path):
    path = packets.write(tmp_path / "built.pcap", Conversation().send(CALLER, update(1)).send(CALLER, update(2)).frames)
    assert tshark.rows(path, INFO) == [(f"UPDATE_STARTD_AD slot1@ep1 seq {number}",) for number in (1, 2)]


def test_sealed_messages_name_their_command_and_session(tshark):
    rows = tshark.rows(
        recording("healthy.stock").capture, f"cedar.sid {INFO}", only="cedar.sealed and cedar.command == 442"
    )
    assert len(rows) >= 2
    for session, info in rows:
        assert re.match(rf"Sealed REQUEST_CLAIM\w*, [\d,]+ bytes, session {re.escape(session[:20])}", info)
        assert session


def test_each_attribute_highlights_its_own_bytes(tshark, tmp_path):
    talk = Conversation().connect().send(CALLER, update(6)).send(CALLER, update(7, Pad=f'"{"x" * 3000}"'))
    path = packets.write(tmp_path / "built.pcap", [*talk.frames, packets.datagram(update(8)[5:])])
    tree = ElementTree.fromstring(tshark.run(path, "-T", "pdml"))
    attributes = tree.findall(".//field[@name='cedar.ad.attr']")
    assert len(attributes) == 10
    assert all(bytes.fromhex(each.get("value")) == each.get("show").encode() + b"\0" for each in attributes)
    assert tshark.rows(path, INFO, only="cedar.ad") == [(f"UPDATE_STARTD_AD slot1@ep1 seq {n}",) for n in (6, 7, 8)]


def test_secrets_are_masked_unless_asked_for(tshark, tmp_path):
    ad = {"ClaimId": f'"{CLAIM}#[Integrity="YES";]{KEY}"', "Odd": f'"{CLAIM}#{KEY}"', "Nested": f'[ Token = "{KEY}" ]'}
    ad |= {"Url": f'"https://me:{KEY}@host/path?sig={KEY}"', "Jwt": f'"eyJhbGci.eyJzdWIi.{KEY}"'}
    request = Conversation().connect().send(CALLER, message(442, f"{CLAIM}#{KEY}", ad))
    edit = Conversation(("192.0.2.50", 40001)).connect().send(CALLER, message(1112, 10006, 1, 0, f'"{KEY}"', "Env"))
    path = packets.write(tmp_path / "built.pcap", request.frames + edit.frames)
    masked = tshark.run(path, "-P", "-O", "cedar")
    assert KEY not in masked
    assert f"claim_id: {CLAIM}#..." in masked
    assert tshark.run(path, "-P", "-O", "cedar", "-o", "cedar.show_secrets:TRUE").count(KEY) == 8


def test_text_from_the_wire_stays_text(tshark, tmp_path):
    talk = Conversation().connect().send(CALLER, message(0, {"Name": '"caf\u00e9\x1b[2J\udcff\n%s"'}))
    shown = tshark.run(packets.write(tmp_path / "built.pcap", talk.frames), "-P", "-O", "cedar")
    assert "\x1b" not in shown
    assert "UPDATE_STARTD_AD caf\u00e9\\x1b[2J\\xff\\x0a%s" in shown


@pytest.mark.parametrize(
    ("options", "ports"),
    [
        ((), {9618, 47001}),
        (("-o", "cedar.port:47002"), {47001, 47002}),
        (("-d", "tcp.port==47002,cedar"), {9618, 47001, 47002}),
    ],
)
def test_port_heuristic_and_decode_as(tshark, tmp_path, options, ports):
    sealed = message(random.Random(0).randbytes(100))
    frames = [packets.datagram(bytes(64), dst=("192.0.2.1", 47003))]
    for port, data in ((9618, sealed), (47001, update(1)), (47002, sealed), (47003, b"\x01\0\0\0\x10" + bytes(16))):
        frames += Conversation(("192.0.2.11", 50001), ("192.0.2.1", port)).send(CALLER, data).frames
    frames += Conversation(("192.0.2.50", 40001)).connect().send(CALLER, b"GET / HTTP/1.1\r\n\r\n").frames
    rows = tshark.rows(packets.write(tmp_path / "built.pcap", frames), "tcp.dstport ip.src", *options)
    assert set(rows) == {(str(port), "192.0.2.11") for port in ports}


def test_segments_may_be_split_repeated_reordered_or_lost(tshark, tmp_path):
    def talk(**options):
        conversation = Conversation(**options).connect()
        for number in range(1, 5):
            conversation.send(CALLER, update(number, Pad=f'"{"x" * 100}"'))
        return conversation.close().frames

    whole = talk(mss=100)  # three frames of handshake; then for each update, two segments and an ACK
    captures = {
        "bytewise": talk(mss=1),
        "wrapped": talk(mss=100, sequences=(2**32 - 150, 0)),
        "repeated": packets.duplicate(whole),
        "repeated after the close": whole + whole,
        "reordered": [*whole[:6], whole[7], whole[6], *whole[8:]],
        "acked first": [*whole[:6], whole[8], *whole[6:8], *whole[9:]],
        "one way": packets.one_direction(whole, "192.0.2.11"),
        "half a wrap off": [*whole[:6], talk(mss=100, sequences=(1000 + 2**31, 5000))[6], *whole[6:]],
        "ports reused": talk() + talk(sequences=(7, 7)),
        "lost header": whole[:6] + whole[7:],
        "lost end": whole[:7] + whole[8:],
        "joined late": whole[7:],
    }
    combined, found = CombinedCapture(tmp_path / "combined.pcapng", captures), defaultdict(str)
    for number, info, blame in tshark.rows(combined.path, "frame.number cedar.info cedar.finding.reordered_update"):
        found[combined.name_of(number)] += "".join(re.findall(r"seq (\d)", info)) + blame
    unusual = {"ports reused": "12341234", "lost header": "134", "lost end": "134", "joined late": "34"}
    assert found == dict.fromkeys(captures, "1234") | unusual


def test_any_link_layer_or_tunnel(tshark, tmp_path):
    frames = Conversation().connect().send(CALLER, message(5, {})).send(CALLEE, message(0)).close().frames
    captures = {name: packets.encapsulate(frames, name) for name in packets.ENCAPSULATIONS}
    combined, found = CombinedCapture(tmp_path / "combined.pcapng", captures), defaultdict(list)
    for number, info in tshark.rows(combined.path, "frame.number cedar.info"):
        found[combined.name_of(number)].append(info)
    assert found == {name: ["QUERY_STARTD_ADS", "QUERY_STARTD_ADS_REPLY end=0"] for name in captures}


@pytest.mark.parametrize("damage", ["-E 0.0005 --seed 1", "-E 0.01 -o 66 --seed 2", "-s 200"])
def test_damage_brings_no_lua_error(tshark, varied, tmp_path, damage):
    subprocess.run(
        ["editcap", *damage.split(), varied.path, tmp_path / "damaged.pcapng"], check=True, capture_output=True
    )
    assert len(tshark.rows(tmp_path / "damaged.pcapng", "cedar.ad.attr")) > 100
