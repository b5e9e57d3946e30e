"""Built conversations that once cost too much, or showed too much."""

import pytest

from cedarscope import api
from cedarscope.cli import main
from cedarscope.protocol.commands import MERGE_STARTD_AD, UPDATE_STARTD_AD
from cedarscope.protocol.guard import DEBUG, INTERNAL_ERROR
from cedarscope.wire.classad import SECRET_MARKER, ad_from_items, ad_from_lines, pack_ad
from cedarscope.wire.secrets import mask_attribute, mask_text
from fuzz.scripts import BARE, FIN, MESSAGE, OPEN, Step, frames_of
from support.cedar import values
from support.packets import write
from support.recordings import recording

KEY = "5d41a0c9e27b38f6140c9be7a2d35f88"


def upload(path, name, size, data):
    """An output transfer of one file, in the oldest dialect."""
    said = (values(61001, "1#key"), values(1), values(1), values(name + b"\0", size))
    steps = [Step(OPEN, 0, 0), *(Step(MESSAGE, 0, 0, each) for each in said), Step(BARE, 0, 0, data), Step(FIN, 0, 0)]
    return write(path, frames_of(steps))


def test_the_largest_announced_size(tmp_path):
    (transfer,) = api.transfers(upload(tmp_path / "huge.pcap", b"file", 2**63 - 1, bytes(1000)))
    assert [(file.announced, file.delivered) for file in transfer.files] == [(2**63 - 1, 1000)]


def test_a_long_name_that_is_not_utf8_is_extracted(tmp_path):
    capture = upload(tmp_path / "name.pcap", b"a" + b"\xe9" * 300, 1000, bytes(1000))
    assert main(["transfers", str(capture), "--extract", str(tmp_path / "out")]) == 0
    assert [path.read_bytes() for path in tmp_path.glob("out/*/*")] == [bytes(1000)]


def test_files_of_one_name_are_all_extracted(tmp_path):
    steps = [Step(OPEN, 0, 0), Step(MESSAGE, 0, 0, values(61001, "1#key")), Step(MESSAGE, 0, 0, values(1))]
    for fill in range(20):
        steps += [Step(MESSAGE, 0, 0, values(1)), Step(MESSAGE, 0, 0, values("same", 600))]
        steps += [Step(BARE, 0, 0, bytes([fill]) * 600)]
    main(["transfers", str(write(tmp_path / "same.pcap", frames_of(steps))), "--extract", str(tmp_path / "out")])
    saved = {path.name: path.read_bytes()[0] for path in tmp_path.glob("out/*/*")}
    assert saved == {"same": 0} | {f"same~{fill + 1}": fill for fill in range(1, 20)}


def test_another_protocol_that_frames_alike_is_not_counted(tmp_path):
    capture = write(tmp_path / "other.pcap", frames_of([Step(OPEN, 0, 0), Step(MESSAGE, 0, 0, b"?")]))
    assert api.analyze(capture).coverage.unknown == 0


@pytest.mark.parametrize(
    "source",
    [
        f'"<192.0.2.1:9618>#1#2#[ValidCommands={"60001," * 1000}]{KEY}"',
        f'"https://store.example/{"a" * 5000}?signature={KEY}"',
        f'[ Name = "x"; TransferKey = "1#{KEY[:24]}" ]',
        f'{{ [ Name = "x" ], [ Inner = [ environment="A=\\"b\\" TOKEN={KEY}"; B = 1 ] ] }}',
    ],
    ids=["long-policy", "long-url", "nested", "nested-twice"],
)
def test_secrets_in_odd_places_are_masked(source):
    assert KEY[:24] not in mask_attribute("Anything", source)


def test_masking_leaves_the_rest():
    assert mask_text("https://store.example/a b?c") == "https://store.example/a b?c"
    ad = ad_from_items([("Outer", '[ Env = "A=1"; Name = "x; y = \\"z\\""; B = 1 ]')])
    assert ad.get("Outer") == {"Env": "(hidden)", "Name": 'x; y = "z"', "B": 1}


def test_merges_do_not_grow_an_ad(tmp_path):
    def said(command, count):
        lines = [b'Name = "slot1@ep1"', b"Count = %d" % count, SECRET_MARKER, b'Unlisted = "secret"']
        return Step(MESSAGE, 0, 0, values(command, pack_ad(ad_from_lines(lines))))

    steps = [Step(OPEN, 0, 0), said(UPDATE_STARTD_AD, 0), *(said(MERGE_STARTD_AD, count) for count in range(100))]
    (ad,) = api.ads(write(tmp_path / "merges.pcap", frames_of(steps)))
    assert (ad.to_dict()["Count"], ad.to_dict()["Unlisted"]) == (99, "(hidden)")
    assert len(ad.lines()) < 10


class Bug(api.PoolObserver):
    """Stands for a fault that one kind of message brings out."""

    def __init__(self, kind):
        self.kind = kind
        self.victims = set()
        self.others = []
        self.transfers = []

    def event(self, event):
        if isinstance(event, api.Transfer):
            self.transfers.append(event.over)
        elif isinstance(event, api.Message) and not event.is_fragment:
            if event.type == self.kind:
                self.victims.add(event.connection.number())
                raise KeyError(KEY)
            self.others.append(event)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("healthy.raw", "FILE_SIZE"), ("healthy.raw", "FILE_DATA"), ("healthy-udp.raw", "UPDATE_STARTD_AD")],
)
def test_a_bug_costs_only_its_connection(name, kind, monkeypatch):
    monkeypatch.delenv(DEBUG)
    capture, bug = recording(name).capture, Bug(kind)
    analysis, whole = api.analyze(capture, observers=[bug]), api.analyze(capture)

    detail = analysis.pool.limits[INTERNAL_ERROR].detail
    assert "KeyError" in detail
    assert KEY not in detail
    assert any(finding.evidence.get("limit") == INTERNAL_ERROR for finding in analysis.findings)
    lost = bug.victims - {None}
    spared = [
        each.frame for each in api.messages(capture) if each.type != kind and each.connection.number() not in lost
    ]
    assert [each.frame for each in bug.others if each.connection.number() not in lost] == spared
    assert bug.transfers.count(True) == bug.transfers.count(False) > 0
    assert analysis.coverage.decoded + analysis.coverage.unknown == whole.coverage.decoded


def test_tests_see_a_bug():
    with pytest.raises(KeyError):
        api.analyze(recording("healthy.raw").capture, observers=[Bug("FILE_SIZE")])
