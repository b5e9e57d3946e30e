"""The messages and TCP events behind a finding, as arrows between its daemons."""

from bisect import insort
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from cedarscope.findings.finding import Finding
from cedarscope.findings.words import counted, duration
from cedarscope.pool.directory import Directory
from cedarscope.pool.notes import Note, note_of_invalidation, note_of_update
from cedarscope.pool.transcripts import Transcript
from cedarscope.protocol.commands import CLIENT, SERVER, DialogueKind
from cedarscope.protocol.connection import NEW, PAYLOAD
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.frames import frame_in_file
from cedarscope.records.transfer import TransferRecord
from cedarscope.records.update import Update
from cedarscope.reports.html.progress import is_troubled
from cedarscope.reports.words import latency
from cedarscope.streams.flow import NOBODY

MAX_PARTIES = 4
MAX_RUNGS = 48
_PAUSE = 2.0  # seconds of silence that are worth a mention


class Column(NamedTuple):
    machine: str
    address: str
    daemon: str
    port: int  # only where nothing else tells a connection's two ends apart


@dataclass
class Rung:
    connection: ConnectionRecord
    time: float
    frame: int  # 0 if unknown
    side: int  # of the sender
    kind: str  # "message", "sealed", "data", "tcp" or "moment"
    label: str
    detail: str = ""
    after_gap: bool = False  # messages before this one are not drawn
    last_frame: int = 0  # of a run
    cited: bool = False  # the finding names its frame
    before: str = ""  # what passed since the last rung
    source: int = 0  # columns
    target: int = 0


class Ladder(NamedTuple):
    parties: list[Column]
    rungs: list[Rung]
    continues: bool  # beyond the last rung


def ladder_of(finding: Finding, transcripts: Mapping[int, Transcript], directory: Directory) -> Ladder:
    examples = _examples(finding, transcripts)
    columns, parties = _cast(examples, directory)
    drawn = [connection for connection in examples if connection.id in columns]
    rungs = [rung for connection in drawn for rung in _rungs(connection, finding, transcripts, directory)]
    rungs.sort(key=lambda rung: rung.time)
    for rung in rungs:
        rung.source, rung.target = columns[rung.connection.id][rung.side], columns[rung.connection.id][1 - rung.side]
        rung.frame, rung.last_frame = frame_in_file(rung.frame), frame_in_file(rung.last_frame)
        rung.cited = any(rung.frame <= frame <= (rung.last_frame or rung.frame) for frame in finding.frames)
    if rungs and not any(rung.cited for rung in rungs):
        insort(rungs, _moment(finding, rungs[0].connection, len(parties)), key=lambda rung: rung.time)
    kept = _nearest(rungs, finding.first)
    for previous, rung in zip([*kept[:1], *kept], kept, strict=False):
        rung.before = _interlude(rung.after_gap, rung.time - previous.time)
    return Ladder(parties, kept, kept[-1:] != rungs[-1:])


def _examples(finding: Finding, transcripts: Mapping[int, Transcript]) -> list[ConnectionRecord]:
    """The finding's connections as they ended, less those that only repeat the story."""
    changes = [change for change in finding.ad_changes if change.entry is finding.ad_changes[0].entry]
    carriers = {change.cause.connection.id: change.cause.connection for change in changes if change.cause is not None}
    examples: dict[int, ConnectionRecord] = {}
    seen = set()
    for connection in [*finding.connections, *(each.connection for each in finding.transfers), *carriers.values()]:
        likeness = connection.command if connection.stage == PAYLOAD else connection.stage
        if finding.count == 1 or connection.is_udp or connection.id in carriers or likeness not in seen:
            examples[connection.id] = (
                transcripts[connection.id].connection if connection.id in transcripts else connection
            )
        seen.add(likeness)
    return list(examples.values())


def _cast(connections: list[ConnectionRecord], directory: Directory) -> tuple[dict[int, tuple[int, int]], list[Column]]:
    """As many connections as fit side by side, each with the columns of its client and its server."""
    columns: dict[int, tuple[int, int]] = {}
    parties: list[Column] = []
    for connection in connections:
        client, server = _columns(connection, directory)
        if client.address != server.address:
            client, server = _known_as(client, parties), _known_as(server, parties)
        widened = list(dict.fromkeys([*parties, client, server]))
        if len(widened) <= MAX_PARTIES:
            parties, columns[connection.id] = widened, (widened.index(client), widened.index(server))
    return columns, parties


def _known_as(party: Column, parties: list[Column]) -> Column:
    """A daemon that the traffic does not name stands in its host's column."""
    return party if party.daemon else next((known for known in parties if known.address == party.address), party)


def _columns(connection: ConnectionRecord, directory: Directory) -> tuple[Column, Column]:
    client, server = (Column(*directory.party(connection, side), 0) for side in (CLIENT, SERVER))
    if connection.dialogue() == DialogueKind.ACTIVATION and connection.server_messages > 1:
        server = server._replace(daemon="starter")  # the startd has handed the socket on
    if client == server:
        return client, server._replace(port=connection.server_port)
    return client, server


def _rungs(
    connection: ConnectionRecord, finding: Finding, transcripts: Mapping[int, Transcript], directory: Directory
) -> list[Rung]:
    transfers = [transfer for transfer in finding.transfers if transfer.connection.id == connection.id]
    is_cited = any(cited.id == connection.id for cited in finding.connections)
    if transfers and not is_cited and not any(map(is_troubled, transfers)):
        return [_whole_transfer(transfer) for transfer in transfers]
    notes = _notes(connection, finding, transcripts)
    rungs = []
    handshake = [note for note in notes if note.in_handshake]
    is_about_it = any(frame_in_file(note.frame) in finding.frames for note in handshake)
    if len(handshake) > 1 and connection.stage == PAYLOAD and not is_about_it:
        rungs.append(_handshake(connection, handshake))
        notes = [note for note in notes if not note.in_handshake]
    rungs += [_message(connection, note) for note in notes]
    for transfer in transfers:
        rungs += _unfinished_file(transfer)
    if not connection.is_udp:
        rungs += [*_opening(connection, directory), *_ending(connection)]
    return rungs


def _notes(connection: ConnectionRecord, finding: Finding, transcripts: Mapping[int, Transcript]) -> list[Note]:
    """The transcript, and the finding's own messages where they fell in the part that it did not keep."""
    notes = transcripts[connection.id].notes() if connection.id in transcripts else []
    kept = {(note.frame, note.type) for note in notes}
    causes = [change.cause for change in finding.ad_changes if change.cause is not None]
    missing = {
        cause.frame: note_of_update(cause) if isinstance(cause, Update) else note_of_invalidation(cause)
        for cause in causes
        if cause.connection.id == connection.id and (cause.frame, cause.type) not in kept
    }
    return sorted([*notes, *missing.values()], key=lambda note: note.time)


def _handshake(connection: ConnectionRecord, notes: list[Note]) -> Rung:
    session = "new session" if connection.handshake == NEW else "resumed session"
    facts = (connection.command_name(), session, connection.method, connection.user, connection.cipher)
    detail = " · ".join([*filter(None, facts), counted(len(notes), "message")])
    return Rung(connection, notes[0].time, notes[0].frame, CLIENT, "message", "Security handshake", detail)


def _message(connection: ConnectionRecord, note: Note) -> Rung:
    label = "Encrypted" if note.type == "SEALED" else note.type
    size = counted(note.size, "byte")
    if note.count > 1:
        label, size = f"{label}, {note.count:,} messages", f"{size} in all"
    kind = "sealed" if note.sealed else "data" if note.type == "FILE_DATA" else "message"
    detail = note.detail() or (size if note.sealed else "")
    if connection.message_number >= 0:
        detail = " · ".join(filter(None, (detail, f"UDP message {connection.message_number:,}")))
    return Rung(connection, note.time, note.frame, note.side, kind, label, detail, note.after_gap, note.last_frame)


def _moment(finding: Finding, connection: ConnectionRecord, parties: int) -> Rung:
    """Marks the time of a finding that is about no one message, such as a silence."""
    label = f"{finding.name} dates from here"
    return Rung(connection, finding.first, 0, CLIENT, "moment", label, cited=True, target=parties - 1)


def _whole_transfer(transfer: TransferRecord) -> Rung:
    label = f"{transfer.direction.capitalize()} transfer, complete"
    detail = f"{counted(len(transfer.files), 'item')} · {counted(transfer.delivered(), 'byte')}"
    return Rung(transfer.connection, transfer.started, transfer.first_frame, transfer.sender, "data", label, detail)


def _unfinished_file(transfer: TransferRecord) -> Iterator[Rung]:
    """Data that never became a message."""
    file = transfer.current
    if file is not None and not file.complete and file.delivered:
        detail = f"{file.delivered:,} of {file.announced:,} bytes" if file.announced else f"{file.delivered:,} bytes"
        label = f"Data of {file.name or 'the file'} stops here"
        yield Rung(transfer.connection, transfer.progress[-1][0], 0, transfer.sender, "data", label, detail)


def _opening(connection: ConnectionRecord, directory: Directory) -> Iterator[Rung]:
    tcp, caller = connection.tcp, SERVER if connection.flipped else CLIENT
    if tcp.syns:
        facts = [f"to port {connection.port(1 - caller)}", f"stream {tcp.number}"]
        if tcp.round_trip:
            facts.append(f"round trip {latency(tcp.round_trip)}")
        if tcp.syns > 1:
            facts.append(f"sent {tcp.syns} times")
        answered = tcp.accepted or connection.end(1 - caller).packets or tcp.icmp
        label = "TCP connect" if answered else "TCP connect, with no answer"
        yield Rung(connection, tcp.started, tcp.first_frame, caller, "tcp", label, " · ".join(facts))
    if tcp.icmp:
        detail = f"from {directory.host(tcp.icmp_from)}"
        yield Rung(connection, tcp.last_packet, 0, 1 - caller, "tcp", f"ICMP {tcp.icmp}", detail)


def _ending(connection: ConnectionRecord) -> Iterator[Rung]:
    tcp = connection.tcp
    for side in (CLIENT, SERVER):
        end = connection.end(side)
        if end.retries and end.sent > end.acked:
            detail = f"{counted(end.sent - end.acked, 'byte')} · {counted(end.retries, 'retransmission')}"
            yield Rung(connection, end.last_packet, 0, side, "tcp", "Never acknowledged", detail)
        if end.zero_window_since:
            yield Rung(connection, end.zero_window_since, 0, side, "tcp", "TCP zero window", "it has stopped reading")
    closer, resetter = connection.closed_by(), connection.reset_by()
    if closer == NOBODY:
        return
    reset = Rung(connection, tcp.last_packet, 0, resetter, "tcp", "TCP reset", f"TTL {tcp.reset_ttl}")
    if connection.end(closer).fin != tcp.closed_at:
        yield replace(reset, time=tcp.closed_at, frame=tcp.closed_frame)
        return
    yield Rung(connection, tcp.closed_at, tcp.closed_frame, closer, "tcp", "TCP close", "the first FIN")
    if resetter != NOBODY:
        yield reset


def _nearest(rungs: list[Rung], time: float) -> list[Rung]:
    """The rungs around those cited, or else around `time`."""
    anchors = [index for index, rung in enumerate(rungs) if rung.cited] or [sum(rung.time < time for rung in rungs)]
    by_distance = sorted(range(len(rungs)), key=lambda index: min(abs(index - anchor) for anchor in anchors))
    chosen = set(by_distance[:MAX_RUNGS])
    for index in chosen:
        rungs[index].after_gap |= index > 0 and index - 1 not in chosen
    return [rungs[index] for index in sorted(chosen)]


def _interlude(after_gap: bool, pause: float) -> str:
    parts = [f"{duration(pause)} later"] if pause >= _PAUSE else []
    return ", ".join([*parts, "some messages not shown"] if after_gap else parts)
