"""Every finding, declared once. The rules, the options and the manual all take their names and words from here."""

from typing import Final

from cedarscope.findings.finding import ERROR, NOTE, WARNING
from cedarscope.findings.words import TCPDUMP

TRANSFERS: Final = "Transfers and jobs"
COLLECTOR: Final = "The collector"
SECURITY: Final = "Security"
NETWORK: Final = "Network, or daemon?"


class Kind:
    def __init__(
        self, name: str, family: str, severity: str, keyless: str, rule: str, log_line: str, advice: str
    ) -> None:
        self.name = name
        self.family = family
        self.severity = severity  # the usual one
        self.keyless = keyless  # what is possible on an encrypted pool with no keys
        self.rule = rule
        self.log_line = log_line
        self.advice = advice  # a rule that knows more gives its own


_KINDS: Final = (
    Kind(
        "partial-get", TRANSFERS, ERROR, "inferred",
        "The sender closes before a file has reached its announced size",
        "get_file(): ERROR: received N bytes, expected M!",
        "Read the closing side's log at that time.",
    ),
    Kind(
        "early-close", TRANSFERS, ERROR, "yes",
        "A FIN or reset comes while a message is still owed: a receiver aborts a transfer, a job's exit is never "
        "acknowledged, a reply is left unfinished",
        "Socket closed when trying to write 13 bytes / Connection reset by peer",
        "Read the closing side's log at that time.",
    ),
    Kind(
        "transfer-failed", TRANSFERS, ERROR, "inferred at best",
        "One side of a transfer reports a failure to the other",
        "failed to send file(s) to",
        "Check that the named path exists, and its permissions and quota.",
    ),
    Kind(
        "missing-output", TRANSFERS, ERROR, "a note",
        "A job exits normally, and its output is never sent or never read",
        "",
        "Check when_to_transfer_output and transfer_output_files in the submit file, then the StarterLog at the exit.",
    ),
    Kind(
        "transfer-stalled", TRANSFERS, WARNING, "yes",
        "A file makes no progress for `stall_seconds`. A wait in the transfer queue is a note",
        "",
        "Check the disk and the load on the slow side; for queueing, MAX_CONCURRENT_UPLOADS and _DOWNLOADS.",
    ),
    Kind(
        "claim-failed", TRANSFERS, WARNING, "inferred",
        "A startd refuses `claim_refusals` claims or activations in a row, or a shadow cannot reconnect to its job",
        "Request was NOT accepted for claim",
        "Compare START on the machine with its ad in the collector, which may be stale; the StartLog gives the reason.",
    ),
    Kind(
        "reordered-update", COLLECTOR, WARNING, "inferred, over UDP",
        "An older update of one daemon run arrives after a newer one, and replaces it",
        "",
        "Set UPDATE_COLLECTOR_WITH_TCP = True on the sender.",
    ),
    Kind(
        "lost-update", COLLECTOR, WARNING, "fragments only",
        "A gap in an ad's sequence numbers stays open for `gap_seconds`, or a UDP message lacks a fragment",
        "UpdatesLost in the ad",
        "Set UPDATE_COLLECTOR_WITH_TCP = True on the sender, or raise COLLECTOR_SOCKET_BUFSIZE.",
    ),
    Kind(
        "offline-ad-lost", COLLECTOR, ERROR, "inferred",
        "A hibernating slot's offline ad is invalidated by its own startd, perhaps after being overwritten",
        "Removed ad from persistent store",
        "Keep the startd from shutting down gracefully when the machine powers off (kill it first), or suspend (S3) "
        "instead. Check EXPIRE_INVALIDATED_ADS and ABSENT_REQUIREMENTS on the collector.",
    ),
    Kind(
        "updates-stopped", COLLECTOR, WARNING, "yes",
        "A daemon is silent for `silent_intervals` of its own update intervals, with no invalidation or "
        "hibernation, while others are heard",
        "Removing stale ad",
        "Check that the host is up and its daemons are running. Its ads stay listed until CLASSAD_LIFETIME is over.",
    ),
    Kind(
        "duplicate-name", COLLECTOR, ERROR, "no",
        "Two live daemons advertise one name",
        "",
        "Give each machine its own host name (NETWORK_HOSTNAME), or each daemon its own name (STARTD_NAME).",
    ),
    Kind(
        "query-storm", COLLECTOR, WARNING, "yes",
        "One host makes `storm_share` of the queries or draws that share of the reply bytes, while others wait "
        "`slow_query_seconds` or are dropped",
        "dropping ... query request",
        "Slow the poller down, and have it ask only for the attributes it needs; or raise COLLECTOR_QUERY_WORKERS.",
    ),
    Kind(
        "clock-skew", COLLECTOR, WARNING, "inferred",
        "A daemon's clock is over `skew_seconds` from the capture's",
        "",
        "Check time synchronisation on that host (chronyc tracking, timedatectl).",
    ),
    Kind(
        "auth-failed", SECURITY, ERROR, "yes",
        "Every authentication method failed",
        "AUTHENTICATE:1003:Failed to authenticate with any method",
        "Compare SEC_*_AUTHENTICATION_METHODS on both sides; for tokens, condor_token_list and TRUST_DOMAIN.",
    ),
    Kind(
        "permission-denied", SECURITY, ERROR, "inferred",
        "The server answers DENIED; or, sealed, it answers once and closes on a command that owes a payload",
        "PERMISSION DENIED to",
        "Check the ALLOW_ and DENY_ settings for that command's level on the server.",
    ),
    Kind(
        "policy-mismatch", SECURITY, ERROR, "inferred",
        "The server closes on a security policy that it cannot meet, or no method or cipher is shared",
        "Unable to reconcile!",
        "Compare SEC_*_ENCRYPTION, _INTEGRITY, _AUTHENTICATION and _CRYPTO_METHODS on both sides.",
    ),
    Kind(
        "stale-session", SECURITY, NOTE, "yes",
        "A server does not know a client's session. A warning once one client meets it `stale_repeats` times",
        "Server rejected our session id",
        "Harmless just after a restart. If it goes on, look for a crashing daemon, or two behind one address.",
    ),
    Kind(
        "cleartext-secret", SECURITY, NOTE, "yes",
        "A claim id or credential crosses the network unencrypted",
        "",
        "Turn encryption on with `use security:recommended`, and treat this capture as a secret.",
    ),
    Kind(
        "connect-failed", NETWORK, ERROR, "yes",
        "A connection is refused, meets an ICMP error, or goes unanswered for `connect_seconds`",
        "CEDAR:6001:Failed to connect",
        "Check that the daemon is up, and the firewalls on the way to its port.",
    ),
    Kind(
        "unreachable-address", NETWORK, ERROR, "yes",
        "A daemon advertises an address that it does not speak from, with no CCB, and dialling it fails",
        "attempt to connect to ... failed",
        "Set NETWORK_INTERFACE to an address that the pool can reach; behind NAT, CCB_ADDRESS or TCP_FORWARDING_HOST.",
    ),
    Kind(
        "connection-dropped", NETWORK, ERROR, "yes",
        "A working connection meets only retransmissions for `dropped_seconds`, or a reset from a third party",
        "Connection timed out / no activity from CCB server",
        "If the peer is up, a firewall or NAT forgot the connection: set TCP_KEEPALIVE_INTERVAL and "
        "CCB_HEARTBEAT_INTERVAL below its idle timeout.",
    ),
    Kind(
        "mtu-black-hole", NETWORK, ERROR, "yes",
        "Small segments pass, and full-size ones never have",
        "condor_read(): timeout reading",
        "Find the path's MTU (tracepath), let ICMP 'fragmentation needed' through, or clamp the MSS on the tunnel.",
    ),
    Kind(
        "daemon-unresponsive", NETWORK, ERROR, "yes",
        "TCP acknowledges a request, and the daemon is silent for `reply_seconds` where a reply is due at once",
        "timeout reading 5 bytes / SECMAN:2007",
        "See what the daemon was doing: a pause in its log, RecentDaemonCoreDutyCycle, a slow log disk, slow DNS.",
    ),
    Kind(
        "shared-port-target-missing", NETWORK, ERROR, "yes",
        "A shared-port request is followed by a close, with no byte from the daemon",
        "SharedPortServer: failed to connect to",
        "Check that the daemon is running (MasterLog). If it has restarted, the client has a stale address.",
    ),
    Kind(
        "ccb-failed", NETWORK, ERROR, "inferred",
        "A CCB request is refused, or no reverse connection follows within `ccb_seconds`",
        "CCB: rejecting request",
        "Check that the target is registered with the broker (CCB_ADDRESS), and that it can connect to the requester.",
    ),
    Kind(
        "stray-traffic", NETWORK, NOTE, "yes",
        "Something other than CEDAR connects to an HTCondor port",
        "Incoming packet header unrecognized",
        "Harmless apart from the log lines. Exempt the port from scanners and health checks.",
    ),
    Kind(
        "capture-incomplete", NETWORK, NOTE, "yes",
        "A short snap length, missing packets, one direction only, a mid-stream start, a cut file, or one of "
        "cedarscope's own limits",
        "",
        f"Capture on one of the pool's hosts with: {TCPDUMP}",
    ),
)  # fmt: skip

CATALOGUE: Final = {kind.name: kind for kind in _KINDS}
