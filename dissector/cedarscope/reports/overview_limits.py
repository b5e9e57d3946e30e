"""What a capture does not tell: the bytes that could not be read, and the traffic that passes elsewhere."""

from collections import Counter

from cedarscope.findings.words import CAPTURE_COMMAND, counted, some
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pool.pool import Pool
from cedarscope.reports.text import byte_size
from cedarscope.reports.words import share

_WHAT_KEYS_ADD = "ads, file names and sizes, exit codes and error messages"
_NEARLY_ALL = 0.98  # a host with several addresses has a little traffic that bears no known name


def unread(analysis: Analysis) -> list[str]:
    coverage, traffic = analysis.coverage, analysis.pool.traffic
    total = coverage.decoded + coverage.encrypted + coverage.unknown
    if not total:
        return []
    if total == coverage.decoded:
        notes = [f"All {byte_size(total)} of HTCondor traffic was decoded."]
    else:
        parts = (("decoded", coverage.decoded), ("encrypted", coverage.encrypted), ("unknown", coverage.unknown))
        shares = ", ".join(f"{share(count, total)} {state}" for state, count in parts if count)
        notes = [f"Of {byte_size(total)} of HTCondor traffic: {shares}."]
    if coverage.encrypted and "key-trials" in analysis.pool.limits:
        notes.append(
            "The search for keys reached its limit, so the keys given may yet open the encrypted part. A key log that"
            " begins with the capture, as that of `cedarscope capture` does, needs no long search."
        )
    elif coverage.encrypted and analysis.has_keys:
        notes.append(
            "The keys given do not open the encrypted part. They may be of another time or other hosts,"
            " or the capture may lack packets that decryption needs."
        )
    elif coverage.encrypted:
        notes.append(
            f"Keys would add {_WHAT_KEYS_ADD}. `{CAPTURE_COMMAND}` records them with the packets; beside tcpdump,"
            " run `sudo cedarscope keylog -o keys.log`, then add `--keys keys.log`."
        )
    if coverage.unknown:
        notes.append("Unknown bytes fit no known layout, or follow a hole; `cedarscope messages` shows where.")
    if coverage.missed:
        notes.append(f"Another {byte_size(coverage.missed)} was sent but is not in the capture.")
    if traffic.other_connections:
        notes.append(f"Passed over: {counted(traffic.other_connections, 'TCP connection')} with no HTCondor data.")
    return notes


def unseen(analysis: Analysis) -> list[str]:
    pool = analysis.pool
    if not pool.traffic.conversations():
        places = (
            "For missing or stale ads, capture on the central manager. For jobs and file transfers, capture on the"
            " access point or the execute host. Start first, then repeat what goes wrong."
        )
        ports = "A filter on port 9618 misses daemons that do not share that port. This command finds them on any:"
        return [places] if analysis.capture.all_ports else [places, ports]
    vantage, notes = vantage_of(pool), []
    kinds = {daemon.kind for daemon in pool.traffic.daemons.items.values()}
    if not pool.traffic.transfers and kinds.isdisjoint(("shadow", "starter")):
        notes.append(
            "No jobs or file transfers were seen. They run between the access point and the execute host and never"
            f" pass the central manager. To see them, capture on {place_of(pool, 'schedd', 'the access point')}"
            " while a job runs."
        )
    collectors = hosts_of(pool, "collector")
    if not collectors or (vantage and vantage not in collectors):
        notes.append(
            f"For the whole pool's ads and queries, capture on {place_of(pool, 'collector', 'the central manager')}."
        )
    if vantage and notes:
        notes.insert(0, f"This looks like a capture on {vantage}, which sees only its own traffic.")
    return notes


def vantage_of(pool: Pool) -> str:
    """The host that is party to every conversation, if just one is."""
    counts: Counter[str] = Counter()
    for address, count in pool.traffic.parties.items.items():
        counts[pool.directory.name(address)] += count
    everywhere = [name for name, count in counts.items() if count >= _NEARLY_ALL * pool.traffic.conversations()]
    return everywhere[0] if len(everywhere) == 1 else ""


def hosts_of(pool: Pool, kind: str) -> list[str]:
    daemons = pool.traffic.daemons.items.values()
    return sorted({pool.directory.name(daemon.address) for daemon in daemons if daemon.kind == kind})


def place_of(pool: Pool, kind: str, role: str) -> str:
    hosts = hosts_of(pool, kind)
    return f"{role} ({some(hosts, 2)})" if hosts else role
