"""One side of a conversation, as far as the traffic says who it is."""

from typing import Final, NamedTuple

from cedarscope.protocol.commands import COMMANDS, INVALIDATE, QUERY, SERVER, UPDATE, numbers_of

TOOLS: Final = ("tool", "submit")
_LOG_STEMS: Final = {"schedd": "Sched", "startd": "Start", "credd": "Cred"}

# The client and the server of commands that only one pair uses. An empty client may be any.
_PAIRS: Final = {
    ("negotiator", "schedd"): "NEGOTIATE",
    ("negotiator", "startd"): "MATCH_INFO",
    ("schedd", "startd"): "REQUEST_CLAIM",
    ("shadow", "startd"): "ACTIVATE_CLAIM",
    ("shadow", "schedd"): "TRANSFER_QUEUE_REQUEST RECYCLE_SHADOW",
    ("starter", "shadow"): "FILETRANS_UPLOAD FILETRANS_DOWNLOAD",
    ("startd", "collector"): "UPDATE_STARTD_AD UPDATE_STARTD_AD_WITH_ACK INVALIDATE_STARTD_ADS",
    ("schedd", "collector"): "UPDATE_SCHEDD_AD UPDATE_SUBMITTOR_AD INVALIDATE_SCHEDD_ADS INVALIDATE_SUBMITTOR_ADS",
    ("master", "collector"): "UPDATE_MASTER_AD INVALIDATE_MASTER_ADS",
    ("negotiator", "collector"): """UPDATE_NEGOTIATOR_AD UPDATE_ACCOUNTING_AD INVALIDATE_NEGOTIATOR_ADS
        INVALIDATE_ACCOUNTING_ADS""",
    ("", "startd"): """DEACTIVATE_CLAIM DEACTIVATE_CLAIM_FORCIBLY DEACTIVATE_CLAIM_JOB_DONE DEACTIVATE_CLAIM_FINAL_XFER
        DRAIN_JOBS CANCEL_DRAIN_JOBS""",
    ("", "schedd"): """ACT_ON_JOBS SPOOL_JOB_FILES SPOOL_JOB_FILES_WITH_PERMS TRANSFER_DATA TRANSFER_DATA_WITH_PERMS
        QUERY_SCHEDD_HISTORY QUERY_JOB_ADS QUERY_JOB_ADS_WITH_AUTH QMGMT_READ_CMD QMGMT_WRITE_CMD""",
    ("", "negotiator"): "GET_PRIORITY GET_PRIORITY_ROLLUP GET_RESLIST",
    ("", "collector"): "CCB_REGISTER CCB_REQUEST",
}
_COLLECTOR_COMMANDS: Final = 100  # its commands are numbered below this; other daemons take queries too
_PAIR_OF: Final = {
    number: ("", "collector")
    for number, command in COMMANDS.items()
    if command.topic in (UPDATE, INVALIDATE, QUERY) and number < _COLLECTOR_COMMANDS
} | {number: pair for pair, names in _PAIRS.items() for number in numbers_of(names)}


class Party(NamedTuple):
    machine: str  # its host's name, or nothing
    address: str  # where its packets come from, which a NAT shares among machines
    daemon: str = ""  # such as "startd" or "tool", or nothing

    def name(self) -> str:
        return self.machine or self.address

    def host(self) -> str:
        """Such as "ep1.pool.example (192.0.2.11)"."""
        return f"{self.machine} ({self.address})" if self.machine else self.address

    def describe(self) -> str:
        """Such as "the startd on ep1.pool.example (192.0.2.11)"."""
        if not self.daemon:
            return self.host()
        return f"{'a' if self.daemon == 'tool' else 'the'} {self.daemon} on {self.host()}"

    def log_name(self) -> str:
        """Such as "ShadowLog", or nothing for a tool or an unknown daemon."""
        if not self.daemon or self.daemon in TOOLS:
            return ""
        return _LOG_STEMS.get(self.daemon, self.daemon.capitalize()) + "Log"

    def log(self) -> str:
        """Such as "the ShadowLog on ap.pool.example"."""
        return f"the {self.log_name() or 'log'} on {self.name()}"

    def as_daemon(self, daemon: str) -> "Party":
        """Another daemon of the same machine."""
        return Party(self.machine, self.address, daemon)

    def shares_machine(self, other: "Party") -> bool:
        """Names decide where both have one, and addresses otherwise."""
        return self.machine == other.machine if self.machine and other.machine else self.address == other.address


def daemon_of_command(number: int, side: int) -> str:
    """The kind of daemon that alone takes this side of a command, or nothing."""
    pair = _PAIR_OF.get(number)
    return "" if pair is None else pair[1] if side == SERVER else pair[0]
