"""Building, editing and dissecting single packets."""

import math
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scapy.config import conf
from scapy.error import Scapy_Exception
from scapy.layers.inet import IP, TCP, UDP
from scapy.packet import Raw
from scapy.sendrecv import sniff

from cedarscope import layers as cedar
from cedarscope.layers import CedarData, CedarMessage, CedarNumber, CedarPacket, ClassAd, expression
from cedarscope.protocol.layout import LAYOUTS, ONCE

CLAIM = "<192.0.2.11:9618>#1700000000#1#"
KEY = "ab" * 32
AD = {"MyType": "Machine", "Name": "slot1@a", "Cpus": 4}
SAMPLES = {"ad": AD, "bare": AD, "claim": (CLAIM + KEY, AD), "blob": b"\0\1", "rest": b"\0\1", "real": 0.0}
SAMPLES |= dict.fromkeys(("int", "byte"), 3) | dict.fromkeys(("str", "hidden", "secret"), "text")


@pytest.fixture(autouse=True)
def let_errors_through(monkeypatch):
    monkeypatch.setattr(conf, "debug_dissector", 2)


def over(transport, payload, port=9618):
    return IP(bytes(IP(src="192.0.2.1", dst="192.0.2.2") / transport(sport=40000, dport=port) / payload))


def printed(packet):
    return packet.show(dump=True) + packet.summary() + repr(packet)


@pytest.mark.parametrize("encrypted", [False, True])
def test_every_declared_message_has_a_layer_that_builds_and_dissects(encrypted):
    for name in LAYOUTS:
        layer = cedar.message_layer(name)
        values = {
            field.name: SAMPLES[field.declared.kind]
            for field in layer.declared_fields
            if field.name not in ("cmd", "call")
        }
        built = layer(encrypted=encrypted, **values)
        data = bytes(built)
        if data:
            again = layer(data)
            assert bytes(again) == data, name
            once = [field.name for field in layer.declared_fields if field.declared.count == ONCE]
            assert [getattr(again, field) for field in once] == [getattr(built, field) for field in once], name
        assert KEY not in printed(built)


def test_the_bytes_of_an_update():
    packet = CedarPacket() / cedar.UPDATE_MASTER_AD(ad={"Name": "m"})
    assert bytes(packet) == b"\1\0\0\0\x1d" + (2).to_bytes(8) + (1).to_bytes(8) + b'Name = "m"\0\0\0'


@pytest.mark.parametrize("value", [1.0, -0.5, 0.3, 0.0, 1e9])
def test_a_real_is_rebuilt_as_htcondor_sent_it(value):
    fraction, exponent = math.frexp(value)
    data = b"a\0" + int(fraction * 2147483647).to_bytes(8, signed=True) + exponent.to_bytes(8, signed=True)
    layer = cedar.SET_PRIORITY(data)
    assert (layer.value, bytes(layer)) == (pytest.approx(value), data)


def test_python_values_come_back_from_an_ad():
    values = {"S": 'say "hi"', "P": "C:\\new\\", "I": -3, "R": 1e-7, "B": True, "U": None, "L": [1, "a"], "N": {"x": 1}}
    values["E"] = expression("Cpus > 1")
    assert ClassAd(bytes(ClassAd(attributes=values))).attributes == values


def test_values_that_no_ad_can_hold_are_refused():
    with pytest.raises(ValueError, match="zero byte"):
        ClassAd(Name="a\0b")
    with pytest.raises(TypeError, match="set"):
        ClassAd(Name={1})
    with pytest.raises(TypeError, match=r"set ad\.Cpus"):
        ClassAd().attributes["Cpus"] = 1


def test_attributes_are_read_set_and_deleted_as_fields():
    packet = over(TCP, CedarPacket() / cedar.UPDATE_STARTD_AD(ad=AD))
    untouched = packet.copy()
    packet.ad.cpus, packet.ad.Memory = 8, 1024
    del packet.ad.MyType, packet[CedarPacket].len, packet[IP].len
    assert IP(bytes(packet)).ad.attributes == {"Name": "slot1@a", "cpus": 8, "Memory": 1024}
    assert untouched.ad.attributes == AD
    assert packet.getlayer(ClassAd, Memory=1024) is packet.ad
    assert untouched.getlayer(ClassAd, Memory=1024) is None
    assert not hasattr(untouched.ad, "Memory")


def test_deleting_a_private_attribute_takes_its_marker_too():
    ad = ClassAd(attributes=b'ZKM\0Own = "x"\0Cpus = 1\0')
    del ad.Own
    assert bytes(ad) == bytes(ClassAd(Cpus=1))


def test_a_layer_survives_pickle_and_its_own_command():
    packet = CedarPacket() / cedar.UPDATE_STARTD_AD(ad=AD, private={"ClaimId": CLAIM + KEY})
    assert bytes(pickle.loads(pickle.dumps(packet.payload))) == bytes(packet.payload)
    assert bytes(eval(packet.command(), {name: getattr(cedar, name) for name in dir(cedar)})) == bytes(packet)


def test_bytes_of_another_type_are_refused_without_being_quoted():
    with pytest.raises(Scapy_Exception, match=r"^these 6 bytes are no FILE_SIZE message$"):
        cedar.FILE_SIZE(b"secret")


def test_several_packets_and_a_cut_one_in_a_segment():
    data = bytes(CedarPacket() / CedarNumber(value=5) / CedarPacket() / cedar.job_exit(reason=100))
    packet = over(TCP, data + bytes(CedarPacket() / cedar.UPDATE_STARTD_AD(ad=AD))[:-9])
    assert packet.layers()[2:] == [CedarPacket, CedarNumber, CedarPacket, cedar.job_exit, CedarPacket, CedarData]


def test_thousands_of_packets_in_a_segment():
    data = bytes(CedarPacket() / CedarNumber()) * 4000
    packet = over(TCP, data)
    packet.clear_cache()
    assert bytes(packet.copy()[TCP].payload) == data
    assert printed(packet).endswith(">")


def test_an_ad_is_not_taken_for_the_command_that_its_count_spells():
    ad = ClassAd(attributes={f"A{number}": 1 for number in range(74)} | {"TransferKey": "1#secret"})
    packet = over(TCP, CedarPacket() / ad)
    assert packet[CedarPacket].payload == ad
    assert "1#secret" not in printed(packet)


def test_a_calls_reply_is_not_taken_for_an_update():
    packet = over(TCP, CedarPacket() / cedar.get_job_info_reply(job={"ClusterId": 1}))
    assert packet.layers()[3:] == [CedarNumber, ClassAd]


def test_part_of_an_ad_shows_its_whole_attributes_and_no_others():
    packet = over(
        TCP, f'{KEY}"\0Cpus = 4\0ZKM\0Own = "{KEY}"\0Memory = 40\0\0\0\x0f\xfb96\0Disk = 1'.encode("latin-1"), 777
    )
    assert packet[CedarData].excerpt().attributes.keys() == {"Cpus", "Own"}
    assert "Cpus" in printed(packet)
    assert KEY not in printed(packet)


@pytest.mark.parametrize("payload", [b"GET / HTTP/1.1\r\n\r\n", b"\x16\x03\x01\x02\x00\x01" + bytes(60), bytes(40)])
@pytest.mark.parametrize("transport", [TCP, UDP])
def test_other_protocols_on_other_ports_are_left_alone(transport, payload):
    assert type(over(transport, payload, 7777)[transport].payload) is Raw


def test_the_port_is_bound_for_replies_and_set_when_building():
    assert (TCP() / CedarPacket()).dport == (UDP() / cedar.CedarFragment()).dport == 9618
    assert CedarData in TCP(bytes(TCP(sport=9618, dport=40000) / b"anything"))


def test_a_long_message_is_split_for_tcp_and_for_udp():
    update = cedar.UPDATE_STARTD_AD(ad=AD | {"Notes": "x" * 9000})
    assert [(len(packet), packet.end) for packet in cedar.cedar_packets(update)][:2] == [(4096, 0), (4096, 0)]
    datagrams = [
        IP(src="192.0.2.1", dst="192.0.2.2") / UDP(sport=40000) / part for part in cedar.cedar_fragments(update)
    ]
    (whole,) = sniff(offline=datagrams[::-1], session=cedar.CedarSession)
    assert whole[CedarMessage] == update
    with pytest.raises(ValueError, match="cedar_packets"):
        bytes(CedarPacket() / bytes(2 << 20))


def test_secrets_are_masked_unless_asked_for(monkeypatch):
    layers = [
        cedar.ALIVE(claim_id=CLAIM + KEY),
        cedar.SetAttribute(name_="TransferKey", value=KEY),
        cedar.REQUEST_CLAIM_REPLY(slots=[(CLAIM + KEY, {})]),
        cedar.write(data=KEY.encode()),
        CedarData(KEY.encode()),
        ClassAd(ClaimId=CLAIM + KEY),
    ]
    assert [KEY in printed(layer) for layer in layers] == [False] * len(layers)
    monkeypatch.setitem(conf.contribs["cedar"], "show_secrets", True)
    assert [KEY in printed(layer) for layer in layers] == [True] * len(layers)


def test_control_characters_are_escaped():
    nasty = "a\x1b[2J\r\u202e\udcff"
    ad = ClassAd(attributes={"Name": nasty, nasty: 1, "Last": 1}, my_type=b"\x1b")
    security = cedar.CedarSecurity(flags="encrypted", key_id=b"\x1b[2J")
    for layer in (
        ad,
        cedar.FILE_NAME(name_=nasty),
        cedar.JOB_INFO(job=ad),
        CedarData(b"a\0" + bytes(ad)[8:]),
        security,
    ):
        assert printed(layer).replace("\n", "").isprintable()


_SEEDS = [
    bytes(CedarPacket() / cedar.UPDATE_STARTD_AD(ad=AD, private=AD)),
    bytes(CedarPacket(mac=bytes(range(16))) / cedar.SET_PRIORITY(submitter="a", value=2.5)),
    bytes(cedar.DC_AUTHENTICATE(policy={"Command": 443}) / cedar.RELEASE_CLAIM(cmd=None, claim_id="x")),
    bytes(cedar.CedarFragment() / cedar.CedarSecurity(flags=3, mac_id=b"m", key_id=b"k") / CedarData(b"sealed")),
    bytes(cedar.CedarSecurity(flags=1, mac_id=b"m") / cedar.RESCHEDULE()),
]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.sampled_from(_SEEDS), st.integers(0, 120), st.integers(0, 200), st.binary(max_size=4), st.booleans())
def test_damaged_bytes_never_raise_and_are_rebuilt_as_they_were(seed, at, removed, added, is_tcp):
    data = seed[:at] + added + seed[at + removed % (5 if removed % 2 else 200) :]
    packet = over(TCP if is_tcp else UDP, data)
    printed(packet)
    packet.clear_cache()
    assert bytes(packet.payload.payload) == data
