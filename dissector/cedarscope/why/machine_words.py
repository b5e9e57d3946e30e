"""A machine's updates, ads and restarts in words."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise

from cedarscope.findings.words import duration, listed, quote
from cedarscope.pool import daemons
from cedarscope.pool.ads import EXPIRED, FORGOTTEN, INVALIDATED, UNLISTED, UPDATED, Entry
from cedarscope.records.update import SLOT
from cedarscope.why.answer import StoryEvent
from cedarscope.why.machine_trace import MachineTrace

_ROUND = 2.0  # seconds within which like changes to a machine's ads are told as one
_ENDINGS = {
    daemons.GOODBYE: "said goodbye",
    daemons.ORDERED: "was told to stop",
    daemons.CLOSED: "ended with no goodbye",
    daemons.VANISHED: "fell silent",
    daemons.UNSEEN: "was last heard",
}
_CHANGES = {
    UPDATED: "advertised",
    INVALIDATED: "invalidated",
    EXPIRED: "expired",
    UNLISTED: "missing from the collector's reply",
    FORGOTTEN: "lost with the collector's restart",
    "offline": "marked Offline",
    "awake": "no longer Offline",
}


def restarts(trace: MachineTrace) -> str:
    """Such as "its startd restarted 5 times", or nothing."""
    counts = Counter(each.party.daemon for each in trace.daemons if not each.is_several for _ in each.runs[1:])
    parts = [f"its {daemon} restarted {'once' if n == 1 else f'{n} times'}" for daemon, n in counts.most_common()]
    crashes = sum(run.ending == daemons.CLOSED for each in trace.daemons for run in each.runs[:-1])
    if not parts or not crashes:
        return listed(parts)
    return listed(parts) + (
        ", with no goodbye" if crashes == counts.total() else f", {crashes} of them with no goodbye"
    )


def facts(trace: MachineTrace, end: float, at: Callable[[float], str]) -> dict[str, str]:
    senders, heard = trace.senders(), trace.last_heard()
    held = [entry for entry in trace.main_entries() if entry.is_held(end)]
    if trace.daemon == "startd" and not trace.slot:
        held = [entry for entry in trace.entries if entry.table == SLOT and entry.is_held(end)]
    timer = max([each.timer for each in senders if each.keeps_timer()], default=0.0)
    longest = max([each.interval for each in senders], default=0.0)
    collectors = [*(each.collector for each in senders), *(entry.collector for entry in held)]
    told = {
        "address": listed(list(dict.fromkeys([*(each.party.address for each in senders), trace.machine.address]))),
        "daemons": ", ".join(sorted(trace.kinds & {"collector", "master", "negotiator", "schedd", "startd"})),
        "version": listed(sorted({quote(entry.update.origin.version) for entry in trace.entries} - {""})),
        "collector": listed(list(dict.fromkeys(each.party.host() for each in collectors))),
        "last heard": at(heard) if heard else "",
        "interval": duration(timer) if timer else f"up to {duration(longest)} between updates" if longest else "",
        "restarts": restarts(trace),
        "ads": listed(sorted({_ad(entry) for entry in held}), 6) or ("none held" if trace.main_entries() else ""),
        "job runs": ", ".join(f"{count:,} {outcome}" for outcome, count in trace.runs.most_common()),
    }
    return {name: text for name, text in told.items() if text}


def _ad(entry: Entry) -> str:
    state = "/".join(filter(None, (entry.update.state, entry.update.activity)))
    state = "Absent" if entry.absent else "Offline" if entry.offline else state
    return quote(f"{entry.name} ({state})" if state else entry.name)


def events(trace: MachineTrace) -> list[StoryEvent]:
    told = _ad_events(trace)
    for daemon in trace.daemons:
        for old, new in () if daemon.is_several else pairwise(daemon.runs):
            told.append(StoryEvent(old.ended, f"its {daemon.party.daemon} {_ENDINGS[old.ending]}"))
            told.append(StoryEvent(new.first_seen, f"a new {daemon.party.daemon} reported"))
    for outage, gap in trace.gaps():
        told.append(StoryEvent(outage.stopped, f"{outage.collector.party.describe()} restarted"))
        told += [StoryEvent(gap.refused, "its update was refused for its old session")] * bool(gap.refused)
        told += [StoryEvent(gap.back, "the collector took its update again")] * bool(gap.back)
    told += [StoryEvent(finding.first, f"finding: {finding.name}") for finding in trace.findings]
    if heard := trace.last_heard():
        told.append(StoryEvent(heard, "last heard"))
    return sorted(told, key=lambda event: event.time)


def _ad_events(trace: MachineTrace) -> list[StoryEvent]:
    rounds: list[tuple[float, str, list[str]]] = []
    for event in trace.main_events():
        what = _CHANGES[event.kind] + (f" by {event.remover.describe()}" if event.remover else "")
        if not rounds or rounds[-1][1] != what or event.time - rounds[-1][0] > _ROUND:
            rounds.append((event.time, what, []))
        rounds[-1][2].append(quote(event.name))
    return [StoryEvent(time, f"{listed(list(dict.fromkeys(names)), 2)} {what}") for time, what, names in rounds]
