"""Sandbox transfers as text and JSON."""

from cedarscope.findings.words import duration
from cedarscope.pool.directory import Directory
from cedarscope.protocol.sandbox import COMPLETE, CUT, FAILED, UNKNOWN_DIRECTION, UNKNOWN_OUTCOME
from cedarscope.records.transfer import FileRecord, TransferRecord
from cedarscope.reports.text import byte_size, iso_time, paint, safe, table
from cedarscope.streams.flow import NOBODY
from cedarscope.zone import Zone

_STYLES = {COMPLETE: "green", FAILED: "red", CUT: "red", UNKNOWN_OUTCOME: "yellow"}


def transfer_json(transfer: TransferRecord) -> dict[str, object]:
    connection = transfer.connection
    closer = connection.closed_by()
    return {
        "job": transfer.job,
        "owner": transfer.owner or None,
        "direction": transfer.direction,
        "outcome": transfer.outcome,
        "connection": connection.number(),
        "src": connection.address(transfer.sender),
        "dst": connection.address(transfer.receiver),
        "start": iso_time(transfer.started),
        "end": iso_time(transfer.ended),
        "frames": [transfer.first_frame, transfer.last_frame],
        "final": transfer.final,
        "sealed": transfer.sealed,
        "joined_late": transfer.joined_late,
        "delivered": transfer.delivered(),
        "rate": round(_rate(transfer)),
        "waited": round(transfer.waited, 6),
        "spent": {cause: round(seconds, 6) for cause, seconds in transfer.spent.parts().items()},
        "resent": transfer.resent,
        "closed_by": connection.address(closer) if transfer.outcome == CUT and closer != NOBODY else None,
        "failed_at": connection.address(transfer.failed_side) if transfer.outcome == FAILED else None,
        "hold_code": transfer.hold_code,
        "hold_subcode": transfer.hold_subcode,
        "reason": transfer.reason or None,
        "url_results": [
            {"url": one.url, "succeeded": one.succeeded, "error": one.error or None, "http_status": one.http_status}
            for one in transfer.url_results
        ],
        "files": [_file_json(file) for file in transfer.files],
    }


def _file_json(file: FileRecord) -> dict[str, object]:
    return {
        "name": file.name,
        "kind": file.kind,
        "announced": file.announced,
        "delivered": file.delivered,
        "not_captured": file.missed,
        "url": file.url or None,
    }


def transfer_lines(transfer: TransferRecord, directory: Directory, zone: Zone) -> list[str]:
    sender, receiver = (directory.party(transfer.connection, side) for side in (transfer.sender, transfer.receiver))
    title = f"{transfer.direction} of job {transfer.job}" if transfer.job else transfer.direction
    if transfer.joined_late:
        title = f"{'transfer' if transfer.direction == UNKNOWN_DIRECTION else title} already under way"
    title += f" ({transfer.owner})" if transfer.owner else ""
    route = f"#{transfer.connection.number()} {sender.name()} > {receiver.name()}"
    outcome = paint(transfer.outcome, _STYLES[transfer.outcome])
    pace = f"{byte_size(transfer.delivered())} in {duration(transfer.ended - transfer.started)}"
    lines = [
        f"{zone.stamp(transfer.started)}  {paint(safe(title), 'bold')}  {safe(route)}  {outcome}",
        f"    {pace} ({byte_size(_rate(transfer))}/s); waited {duration(transfer.waited)} for go-ahead",
    ]
    if spent := _spent(transfer):
        lines.append(f"    {spent}")
    if story := _story(transfer, directory):
        lines.append(f"    {safe(story)}")
    rows = [[_count(file.announced), _count(file.delivered), _label(file)] for file in transfer.files]
    return [*lines, *(table((">announced", ">delivered", "name"), rows, "    ") if rows else ()), ""]


def _spent(transfer: TransferRecord) -> str:
    """Nothing for a transfer that only moved."""
    seconds = transfer.ended - transfer.started
    parts = {cause: part for cause, part in transfer.spent.parts().items() if part >= max(0.1, seconds / 100)}
    if not transfer.resent and set(parts) <= {"moving"}:
        return ""
    times = [f"{cause} {duration(part)}" for cause, part in sorted(parts.items(), key=lambda item: -item[1])]
    words = [f"time went to: {', '.join(times)}"] if times else []
    return "; ".join(words + [f"{byte_size(transfer.resent)} sent again"] * bool(transfer.resent))


def _story(transfer: TransferRecord, directory: Directory) -> str:
    connection = transfer.connection
    if transfer.outcome == FAILED:
        who = directory.party(connection, transfer.failed_side).describe()
        if transfer.hold_code is None:
            return f"{who} failed: {transfer.reason}"
        return f"{who} reports code {transfer.hold_code}/{transfer.hold_subcode}: {transfer.reason}"
    if transfer.outcome == CUT:
        return f"{directory.party(connection, connection.closed_by()).describe()} closed first"
    if transfer.suspect:
        return "it ran to its end, but an ack is long enough to hold an error; --keys would show it"
    if transfer.unclear_ack:
        return "it ran to its end, but an ack's length fits both success and an error; --keys would show which"
    if transfer.has_holes:
        return "the capture lacks part of it"
    if transfer.sealed:
        return "encrypted: read from message lengths; --keys would add names and verdicts"
    return "still running when the capture ends" if transfer.outcome == UNKNOWN_OUTCOME else ""


def _rate(transfer: TransferRecord) -> float:
    seconds = transfer.ended - transfer.started - transfer.waited
    return transfer.delivered() / seconds if seconds > 0 else 0.0


def _count(value: int | None) -> str:
    return "-" if value is None else f"{value:,}"


def _label(file: FileRecord) -> str:
    notes = [file.url or file.kind] if file.kind != "file" else []
    notes += [f"{file.missed:,} bytes not in the capture"] if file.missed else []
    return ("(hidden)" if file.name is None else file.name) + (f"  ({', '.join(notes)})" if notes else "")
