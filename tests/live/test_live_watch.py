"""The live loop, on real recordings handed over as a tap would."""

import os
import pwd
import random
import stat
from collections import deque

import pytest
from live_process import plain
from rich.console import Console

from cedarscope.capture.manifest import Drop
from cedarscope.errors import CedarscopeError
from cedarscope.findings.finding import Finding
from cedarscope.findings.settings import Settings
from cedarscope.live import keys, libpcap, privileges, watch
from cedarscope.live.clip_folder import LEDGER, ClipFolder
from cedarscope.live.dashboard import screen
from cedarscope.live.metrics import families
from cedarscope.live.status import StatusReader
from cedarscope.pipeline.analysis import analyze
from cedarscope.pipeline.keyfiles import load_keys
from cedarscope.reports.summary_json import finding_json
from cedarscope.streams.header import SYN
from cedarscope.wire.keybudget import FIRST_CREDITS, FREE_TRIALS, RECOVERY_TRIAL
from cedarscope.wire.keyring import KeyRing, Search
from cedarscope.zone import Zone
from support import packets
from support.recordings import recording, recordings

CUT = recording("partial-get.stock")
HEALTHY = recording("healthy.stock")


class Scripted:
    """A tap that gives its bytes in uneven pieces."""

    name = "eth0"
    ended = False
    failure = ""
    counts_drops = False

    def __init__(self, data, hole=None):
        sizes, self.pieces, self.hole, at = random.Random(1), deque(), hole, 0
        while at < len(data):
            size = sizes.choice([1, 7, 1500, 20_000])
            self.pieces.append(data[at : at + size])
            at += size

    def read(self, timeout):
        self.ended = not self.pieces
        return self.pieces.popleft() if self.pieces else b""

    def new_drop(self):
        hole, self.hole = self.hole, None
        return hole

    def silent_until(self, capture, now):
        return 0.0

    def finish(self, capture):
        if self.ended:
            capture.end("", False)


class LateFeed:
    """Gives its keys only after the tap has given its last packet."""

    def __init__(self, tap, lines):
        self.tap, self.lines = tap, lines

    def read(self):
        if self.tap.pieces:
            return []
        lines, self.lines = self.lines, []
        return lines


def watching(data, key_files=(), hole=None, **parts):
    ring, notes = KeyRing(), []
    load_keys(ring, key_files)
    return watch.Watch(Scripted(data, hole), ring, Settings(), notes.append, **parts), notes


def to_the_end(run):
    announced = []
    while not run.over:
        announced += run.step()
    return [each.finding for each in announced + run.finish() if each.status == "raised"]


def as_json(findings):
    return [finding_json(finding) for finding in findings]


@pytest.mark.parametrize("source", recordings(r"23\.9/(?!healthy-|query-storm).*\.(stock|clear)"), ids=str)
def test_the_findings_are_those_of_analyze(source):
    run, _ = watching(plain(source), [source.keys])
    announced, due = to_the_end(run), analyze(source.capture, source.keys)
    assert as_json(run.analysis().findings) == as_json(due.findings)
    assert {finding.id for finding in announced} >= {finding.id for finding in run.analysis().findings}
    assert (run.capture.packets, run.engine.coverage.decoded) == (due.capture.packets, due.coverage.decoded)


def test_pcapng_arrives_in_pieces_too(tmp_path):
    run, _ = watching(packets.write(tmp_path / "cut.pcapng", packets.read(CUT.capture)).read_bytes())
    assert as_json(to_the_end(run)) == as_json(analyze(CUT.capture).findings)


def test_packets_wait_for_a_late_key(monkeypatch):
    monkeypatch.setattr(watch, "KEY_WAIT_SECONDS", 1.0)
    tap, ring = Scripted(plain(HEALTHY)), KeyRing()
    feed = LateFeed(tap, HEALTHY.keys.read_text().splitlines())
    run = watch.Watch(tap, ring, Settings(), print, keys.LiveKeys(feed, ring))
    to_the_end(run)
    assert run.engine.coverage.encrypted == 0 < run.engine.coverage.decoded


def test_the_death_of_the_prober_ends_the_run_with_its_results():
    class Dead:
        def read(self):
            raise CedarscopeError("the prober was stopped")

    ring = KeyRing()
    run = watch.Watch(Scripted(plain(HEALTHY)), ring, Settings(), print, keys.LiveKeys(Dead(), ring))
    to_the_end(run)
    assert run.failure == "the prober was stopped"


def test_old_keys_are_forgotten_and_the_credit_for_trials_is_bounded(monkeypatch):
    clock = iter([0.0, 1e6, 2e6])
    monkeypatch.setattr(keys, "time", type("Clock", (), {"monotonic": staticmethod(lambda: next(clock))}))
    monkeypatch.setattr(keys, "KEPT_KEYS", 50_000)
    ring, tried = KeyRing(), []
    lines = [f"AES {number:064x} time={number + 1}" for number in range(60_000)]
    live = keys.LiveKeys(LateFeed(Scripted(b""), lines), ring)
    live.collect()
    assert ring.logs[0].aes.times[0] == 10_001
    for _ in range(20):  # sessions whose keys never came use the credit up
        ring.find(Search(aes=True), lambda key: bool(tried.append(key)), 30_000, 12)
    assert len(tried) < FIRST_CREDITS[RECOVERY_TRIAL] + 20 * FREE_TRIALS[RECOVERY_TRIAL]
    live.collect()
    far = (35_000 - 3_000).to_bytes(32)
    assert ring.find(Search(aes=True), lambda key: key.material == far, 35_000, 12) is not None


def test_drops_are_counted_and_noted():
    run, notes = watching(plain(HEALTHY), hole=Drop(0.0, 1.0, 1234))
    to_the_end(run)
    assert run.analysis().capture.dropped == 1234
    assert [note for note in notes if "dropped 1,234 packets" in note] == notes != []


@pytest.mark.parametrize(
    ("scenario", "name"), [("power-loss", "updates-stopped"), ("daemon-unresponsive", "daemon-unresponsive")]
)
def test_a_silence_counts_only_if_the_kernel_was_not_dropping_packets(scenario, name):
    source = recording(f"{scenario}.stock")
    silence = next(finding for finding in analyze(source.capture).findings if finding.name == name)

    def is_reported(hole):
        run, _ = watching(plain(source), hole=hole)
        return name in {finding.name for finding in to_the_end(run) + run.analysis().findings}

    assert is_reported(Drop(silence.first - 9, silence.first - 5, 1))
    assert not is_reported(Drop(silence.first, silence.first + 100, 1))


def test_a_silence_that_drops_explain_is_not_folded_into_a_real_one(tmp_path):
    def unanswered(client, at):
        caller = packets.Conversation((client, 40000), ("192.0.2.1", 9618), packets.START + at)
        for attempt in range(4):
            caller.segment(packets.CALLER, flags=SYN, seq=1000).wait(2**attempt)
        return caller.frames

    frames = packets.merge(unanswered("192.0.2.11", 0), unanswered("192.0.2.12", 100))
    hole = Drop(packets.START + 99, packets.START + 110, 5)
    run, _ = watching(packets.write(tmp_path / "syns.pcap", frames).read_bytes(), hole=hole)
    to_the_end(run)
    (finding,) = [finding for finding in run.findings() if finding.name == "connect-failed"]
    assert (finding.count, finding.hosts) == (1, ["192.0.2.1", "192.0.2.11"])


# The screen and the metrics


def status_of(source, with_keys=True):
    run, _ = watching(plain(source), [source.keys] * with_keys)
    gauge = StatusReader(run)
    while not run.over:
        run.step()
    return gauge.read()


def rendered(status, width, height, notes=()):
    console = Console(width=width, height=height, color_system=None)
    with console.capture() as capture:
        console.print(screen(console, status, notes, Zone()))
    return capture.get()


def test_the_status_has_the_collectors_slots_and_count_of_updates():
    source = recording("healthy-udp.raw")
    status = status_of(source)
    slots = {ad["Name"] for ad in source.truth["ads_at_end"] if ad["MyType"] == "Machine"}
    assert {slot.name for slot in status.slots} == slots
    assert status.commands["update"] >= source.truth["startd_updates_handled"] > 0
    assert status.command_rates["update"] > 0


@pytest.mark.parametrize("with_keys", [True, False])
def test_only_the_daemons_of_a_host_that_lost_power_have_gone_quiet(with_keys):
    quiet = status_of(recording("power-loss.stock"), with_keys).quiet
    assert {one.host for one in quiet} == {"ep2.pool.example"}
    assert "startd" in {one.daemon for one in quiet}
    assert status_of(HEALTHY, with_keys).quiet == []


@pytest.mark.parametrize(("width", "height"), [(80, 24), (140, 45), (40, 20)])
def test_the_screen_fits_and_wire_text_stays_text(width, height):
    status = status_of(CUT)
    (occurrence,) = status.findings[0].occurrences
    occurrence.summary = "[bold]\x1b[2J:smile: " + "long " * 5000
    text = rendered(status._replace(findings=[Finding([occurrence])] * 30), width, height, ["a note"])
    assert len(text.splitlines()) == height
    assert max(map(len, text.splitlines())) <= width
    assert r"[bold]\x1b[2J:smile:" in text
    assert "more findings" in text


def test_a_users_mistake_is_counted_apart_from_what_the_alert_watches():
    samples = [sample for family in families(status_of(recording("missing-input.clear"))) for sample in family.samples]
    counted = [each.name for each in samples if each.labels.get("severity") in ("error", "warning") and each.value]
    assert counted == ["cedarscope_user_findings_total"]


def test_the_series_are_the_same_whatever_the_traffic():
    def series(status):
        return [(sample.name, sample.labels) for family in families(status) for sample in family.samples]

    idle = StatusReader(watching(b"")[0]).read()
    assert series(idle) == series(status_of(CUT)) == series(idle._replace(ads={"MADE UP": 1}))
    assert "waiting for packets" in rendered(idle, 80, 24)


# --record


def opened(path, limit=1 << 30):
    folder = ClipFolder(str(path), None, limit)
    folder.load()
    return folder


def test_the_packets_around_a_finding_are_saved_for_their_owner_alone(tmp_path):
    run, notes = watching(plain(CUT), [CUT.keys], folder=opened(tmp_path / "saved"))
    (finding,) = to_the_end(run)
    (file,) = (tmp_path / "saved").glob("*-partial-get.pcapng")
    assert notes == [f"saving the packets around partial-get in {file}"]
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file.parent, file)] == [0o700, 0o600]
    assert as_json(analyze(file, CUT.keys).findings) == as_json([finding])
    assert finding.summary.encode() in file.read_bytes()


def test_a_healthy_pool_saves_nothing(tmp_path):
    to_the_end(watching(plain(HEALTHY), folder=opened(tmp_path))[0])
    assert os.listdir(tmp_path) == [LEDGER]


def test_later_runs_keep_to_the_limit_and_delete_only_what_was_saved(tmp_path):
    limit, foreign = 1 << 20, tmp_path / "20200101T000000Z-partial-get.pcapng"
    foreign.write_bytes(bytes(limit))
    replaced = None
    for _ in range(8):
        folder = opened(tmp_path, limit)
        to_the_end(watching(plain(CUT), folder=folder)[0])
        folder.close()
        saved = set(tmp_path.glob("*.pcapng")) - {foreign, replaced}
        assert 0 < sum(file.stat().st_size for file in saved) <= limit
        if replaced is None:
            (replaced,) = saved
            (tmp_path / "mine").write_text("mine")
            (tmp_path / "mine").replace(replaced)
    assert 1 < len(saved) < 7
    assert (foreign.stat().st_size, replaced.read_text()) == (limit, "mine")


def test_a_folder_that_cannot_be_written_costs_only_the_file(tmp_path):
    run, notes = watching(plain(CUT), folder=opened(tmp_path / "saved"))
    (tmp_path / "saved" / LEDGER).unlink()
    (tmp_path / "saved").rmdir()
    assert [finding.name for finding in to_the_end(run)] == ["partial-get"]
    assert notes[0].startswith("cannot save packets in")


def test_two_runs_cannot_share_a_folder(tmp_path):
    opened(tmp_path)
    with pytest.raises(CedarscopeError, match="another cedarscope"):
        opened(tmp_path)


# Starting


@pytest.mark.parametrize(
    ("wanted", "sudo_uid", "chosen"), [(None, None, "nobody"), (None, "0", "nobody"), (None, "1", "1"), ("2", "1", "2")]
)
def test_root_becomes_the_named_user_or_the_caller_of_sudo_or_nobody(monkeypatch, wanted, sudo_uid, chosen):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(os, "environ", {"SUDO_UID": sudo_uid} if sudo_uid else {})
    account = privileges.choose_account(wanted)
    assert chosen in (account.name, str(account.uid))


def test_root_is_refused(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(CedarscopeError, match="never decoded as root"):
        privileges.choose_account("root")


def test_a_missing_libpcap_names_the_package(monkeypatch):
    monkeypatch.setattr("ctypes.util.find_library", lambda name: None)
    with pytest.raises(CedarscopeError, match="install libpcap"):
        libpcap.load()


def test_files_are_never_given_to_nobody_by_default(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(os, "environ", {})
    account = privileges.choose_account(None, writes_files=True)
    assert account.uid not in [user.pw_uid for user in pwd.getpwall()]
    assert privileges.choose_account("nobody", writes_files=True).name == "nobody"
