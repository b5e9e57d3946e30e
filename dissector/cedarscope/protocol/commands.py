"""Every command: its number, name, authorization level and messages.

A script lists the messages in order, such as `"C: ad query; S: int result"`. C issued the command and S serves it.
After the side, `?` says that the conversation may end there, `*` that the message repeats any number of times, `+` at
least once, and `~` that it may be long in coming. A script of None means that no layout is known.
A `dialogue` names the code that takes over after the first message, where a list cannot say what follows.
"""

from typing import Final

from cedarscope.protocol.layout import Layout

CLIENT: Final = 0
SERVER: Final = 1

# Topics of the first message.
UPDATE: Final = "update"
INVALIDATE: Final = "invalidate"
QUERY: Final = "query"


class DialogueKind:
    """What `Command.dialogue` can be, besides empty."""

    UPDATES: Final = "updates"  # a daemon's socket to the collector, kept open for later updates
    NEGOTIATION: Final = "negotiation"
    CCB_REGISTER: Final = "ccb_register"
    CCB_REQUEST: Final = "ccb_request"
    ACTIVATION: Final = "activation"  # the starter's calls to the shadow follow
    RECONNECT: Final = "reconnect"  # the same, if the request is a shadow's reconnection
    QUEUE: Final = "queue"  # calls to the schedd's job queue
    TRANSFER: Final = "transfer"  # a job's sandbox, between shadow and starter
    SPOOL: Final = "spool"  # sandboxes sent to the schedd
    RETRIEVE: Final = "retrieve"  # sandboxes fetched from the schedd
    FETCH_LOG: Final = "fetch_log"
    OPAQUE: Final = "opaque"  # any messages either way, of which only the lengths are shown
    PEEK: Final = "peek"  # condor_tail


class ScriptStep:
    def __init__(self, side: int, flags: str, layout: Layout) -> None:
        self.side = side
        self.flags = flags
        self.layout = layout


class Command:
    def __init__(self, number: int, name: str, level: str, script: str | None, dialogue: str, topic: str) -> None:
        self.number = number
        self.name = name
        self.level = level
        self.declared = script is not None
        self.dialogue = dialogue
        self.topic = topic
        self.steps: list[ScriptStep] = []
        for step in script.split("; ") if script else []:
            head, _, declaration = step.partition(": ")
            side = CLIENT if head[0] == "C" else SERVER
            earlier = sum(other.side == side for other in self.steps)
            if side == CLIENT and self.steps and self.steps[0].side == SERVER:
                earlier += 1  # the bare name is taken by the empty request
            suffix = ("_REPLY" if side == SERVER else "") + (f"_{earlier + 1}" if earlier else "")
            self.steps.append(ScriptStep(side, head[1:], Layout(name + suffix, declaration, "" if suffix else topic)))
        # The payload's first message, which a raw command number shares. It may be empty.
        self.has_request = bool(self.steps) and self.steps[0].side == CLIENT
        self.request = self.steps.pop(0).layout if self.has_request else Layout(name, "")


COMMANDS: Final[dict[int, Command]] = {}


def command_name(number: int) -> str:
    command = COMMANDS.get(number)
    return command.name if command else f"COMMAND_{number}"


def _declare(level: str, script: str | None, names: str, dialogue: str = "", topic: str = "") -> None:
    words = names.split()
    for number, name in zip(words[::2], words[1::2], strict=True):
        COMMANDS[int(number)] = Command(int(number), name, level, script, dialogue, topic)


_AD: Final = "C: ad request"
_AD_FOR_AD: Final = "C: ad request; S: ad reply"
_AD_FOR_ADS: Final = "C: ad request; S+~: ad* ads"
_CLAIM: Final = "C: secret claim_id"
_CREDENTIAL: Final = "C: rest credential; S*: rest reply"

# Connection set-up.
_declare("", "C: ad policy", "60010 DC_AUTHENTICATE")
_declare("", "C: str id, str client, int? deadline, int? count, str* more", "75 SHARED_PORT_CONNECT")
_declare("", "C: ad hello", "69 CCB_REVERSE_CONNECT")
_declare("DAEMON", _AD, "67 CCB_REGISTER", DialogueKind.CCB_REGISTER)
_declare("READ", _AD, "68 CCB_REQUEST", DialogueKind.CCB_REQUEST)
_declare("DAEMON", _AD, "82 CCB_PROXY_CONNECT", DialogueKind.CCB_REQUEST)
_declare("", "C: str session", "60014 DC_INVALIDATE_KEY")
_declare("", "S?: ad result", "60040 DC_SEC_QUERY")

# The collector.
_declare("ADVERTISE_STARTD", "C: ad ad, ad? private", "0 UPDATE_STARTD_AD", DialogueKind.UPDATES, UPDATE)
_declare("ADVERTISE_STARTD", "C: ad ad, ad? private; S: int ack", "60 UPDATE_STARTD_AD_WITH_ACK", "", UPDATE)
for _level, _updates, _invalidations in (
    ("ADVERTISE_STARTD", "", "13 INVALIDATE_STARTD_ADS"),
    ("ADVERTISE_MASTER", "2 UPDATE_MASTER_AD", "15 INVALIDATE_MASTER_ADS"),
    (
        "ADVERTISE_SCHEDD",
        "1 UPDATE_SCHEDD_AD 11 UPDATE_SUBMITTOR_AD",
        "14 INVALIDATE_SCHEDD_ADS 18 INVALIDATE_SUBMITTOR_ADS",
    ),
    (
        "NEGOTIATOR",
        "49 UPDATE_NEGOTIATOR_AD 73 MERGE_STARTD_AD 77 UPDATE_ACCOUNTING_AD",
        "51 INVALIDATE_NEGOTIATOR_ADS 79 INVALIDATE_ACCOUNTING_ADS",
    ),
    (
        "DAEMON",
        """4 UPDATE_CKPT_SRVR_AD 19 UPDATE_COLLECTOR_AD 42 UPDATE_LICENSE_AD 45 UPDATE_STORAGE_AD 55 UPDATE_HAD_AD
        58 UPDATE_AD_GENERIC 70 UPDATE_GRID_AD 80 UPDATE_OWN_SUBMITTOR_AD""",
        """17 INVALIDATE_CKPT_SRVR_ADS 21 INVALIDATE_COLLECTOR_ADS 44 INVALIDATE_LICENSE_ADS 47 INVALIDATE_STORAGE_ADS
        57 INVALIDATE_HAD_ADS 59 INVALIDATE_ADS_GENERIC 72 INVALIDATE_GRID_ADS""",
    ),
):
    _declare(_level, "C: ad ad", _updates, DialogueKind.UPDATES, UPDATE)
    _declare(_level, "C: ad ad", _invalidations, DialogueKind.UPDATES, INVALIDATE)
_QUERY: Final = "C: ad query; S: ad[1] ads, int end"
_declare("NEGOTIATOR", _QUERY, "10 QUERY_STARTD_PVT_ADS 54 QUERY_MULTIPLE_PVT_ADS", "", QUERY)
_declare(
    "READ",
    _QUERY,
    """5 QUERY_STARTD_ADS 6 QUERY_SCHEDD_ADS 7 QUERY_MASTER_ADS 9 QUERY_CKPT_SRVR_ADS 12 QUERY_SUBMITTOR_ADS
    20 QUERY_COLLECTOR_ADS 43 QUERY_LICENSE_ADS 46 QUERY_STORAGE_ADS 48 QUERY_ANY_ADS 50 QUERY_NEGOTIATOR_ADS
    53 QUERY_MULTIPLE_ADS 56 QUERY_HAD_ADS 71 QUERY_GRID_ADS 74 QUERY_GENERIC_ADS 78 QUERY_ACCOUNTING_ADS""",
    topic=QUERY,
)
_declare(
    "READ",
    "C: int from_time, int to_time, int options, str name; S: str* lines",
    """22 QUERY_HIST_STARTD 23 QUERY_HIST_STARTD_LIST 24 QUERY_HIST_SUBMITTOR 25 QUERY_HIST_SUBMITTOR_LIST
    26 QUERY_HIST_GROUPS 27 QUERY_HIST_GROUPS_LIST 28 QUERY_HIST_SUBMITTORGROUPS 29 QUERY_HIST_SUBMITTORGROUPS_LIST
    30 QUERY_HIST_CKPTSRVR 31 QUERY_HIST_CKPTSRVR_LIST""",
)

# Negotiation. The numbers other than 416 and 493 occur only inside a round.
_declare("NEGOTIATOR", _AD, "416 NEGOTIATE", DialogueKind.NEGOTIATION)
_declare("NEGOTIATOR", "C: str owner, str attributes", "493 NEGOTIATE_WITH_SIGATTRS", DialogueKind.NEGOTIATION)
_declare("", "", "417 SEND_JOB_INFO 418 NO_MORE_JOBS 425 END_NEGOTIATE 426 REJECTED")
_declare("", "C: ad job", "419 JOB_INFO")
_declare("", "C: int count", "518 SEND_RESOURCE_REQUEST_LIST")
_declare("", _CLAIM, "407 PERMISSION")
_declare("", "C: secret claim_id, ad slot", "472 PERMISSION_AND_AD")
_declare("", "C: str reason, ad? details", "476 REJECTED_WITH_REASON")
_declare("WRITE", "", "421 RESCHEDULE")

# The negotiator's accounts.
_declare("READ", "S: bare priorities", "451 GET_PRIORITY 514 GET_PRIORITY_ROLLUP")
_declare("READ", "C: str submitter; S: bare resources", "463 GET_RESLIST")
_declare("ADMINISTRATOR", "", "460 RESET_ALL_USAGE")
_declare("ADMINISTRATOR", "C: str submitter", "458 RESET_USAGE 482 DELETE_USER")
_declare("ADMINISTRATOR", "C: str submitter, real value", "449 SET_PRIORITY 494 SET_ACCUMUSAGE")
_declare("WRITE", "C: str submitter, real value; S?: ad reply", "459 SET_PRIORITYFACTOR")
_declare(
    "ADMINISTRATOR", "C: str submitter, int value", "495 SET_BEGINTIME 496 SET_LASTTIME 525 SET_CEILING 530 SET_FLOOR"
)
_declare("ADMINISTRATOR", _AD_FOR_AD, "532 MANAGE_CEILING 533 MANAGE_FLOOR 534 MANAGE_PRIORITY_FACTOR")

# Claims.
_declare("NEGOTIATOR", _CLAIM, "440 MATCH_INFO")
_declare(
    "DAEMON",
    "C: secret claim_id, ad job, str? schedd, int? alive_interval, int? count, secret* extra_claims; "
    "S~: claim[7] slots, int code, claim? leftovers",
    "442 REQUEST_CLAIM",
)
_declare(
    "DAEMON",
    "C: secret claim_id, int starter_version, ad job; S: int code, ad? refusal",
    "444 ACTIVATE_CLAIM",
    DialogueKind.ACTIVATION,
)
_declare(
    "DAEMON",
    "C: secret claim_id; S?: ad reply",
    """403 DEACTIVATE_CLAIM 404 DEACTIVATE_CLAIM_FORCIBLY 413 DEACTIVATE_CLAIM_JOB_DONE 554 REACTIVATE_CLAIM_CHECK
    561 DEACTIVATE_CLAIM_FINAL_XFER""",
)
_declare("DAEMON", "C: secret claim_id; S?: int result", "441 ALIVE 443 RELEASE_CLAIM")
_declare("DAEMON", _CLAIM, "401 CONTINUE_CLAIM 402 SUSPEND_CLAIM")
_declare("WRITE", _AD_FOR_AD, "1000 CA_AUTH_CMD 1200 CA_CMD", DialogueKind.RECONNECT)
_declare("DAEMON", "C: int pid, int exit_reason; S: int found, ad? job; C?: int ok", "510 RECYCLE_SHADOW")

# The startd and the starter.
_declare("ADMINISTRATOR", "C: str slot", "465 VACATE_CLAIM 475 VACATE_CLAIM_FAST")
_declare("ADMINISTRATOR", "", "447 VACATE_ALL_CLAIMS 474 VACATE_ALL_FAST")
_declare("ADMINISTRATOR", _AD_FOR_AD, "512 DRAIN_JOBS 513 CANCEL_DRAIN_JOBS 562 REHOME")
_declare("READ", "S: str state", "448 GIVE_STATE")
_declare("READ", "S?: ad totals", "470 GIVE_TOTALS_CLASSAD")
_declare("DAEMON", "C: str reason, int code, int subcode, int soft; S: int success", "1500 STARTER_VACATE_JOB")
_declare("DAEMON", _AD_FOR_AD, "1501 CREATE_JOB_OWNER_SEC_SESSION")
_declare("DAEMON", "C: ad request, ad resources; S: ad reply, ad? slot", "522 COALESCE_SLOTS")
_declare("DAEMON", "C: ad request, ad job; S: ad reply, ad? slot", "563 COMMAND_DATA_SLOT")
_declare("", "", "427 X_EVENT_NOTIFICATION")
_declare(
    "DAEMON",
    "C: str starter_pid, str? value",
    "503 VM_UNIV_GAHP_ERROR 504 VM_UNIV_VMPID 505 VM_UNIV_GUEST_IP 506 VM_UNIV_GUEST_MAC",
)
_declare("READ", _AD_FOR_AD, "1502 START_SSHD")
_declare("READ", _AD_FOR_AD, "1503 STARTER_PEEK", DialogueKind.PEEK)
_declare("DAEMON", "C: ad update", "71000 SHADOW_UPDATEINFO")

# File transfer. The names say what the shadow is asked to do.
_declare("WRITE", "C: secret transfer_key", "61000 FILETRANS_UPLOAD 61001 FILETRANS_DOWNLOAD", DialogueKind.TRANSFER)
_declare("WRITE", "C: int count", "480 SPOOL_JOB_FILES", DialogueKind.SPOOL)
_declare("WRITE", "C: str version, int count", "488 SPOOL_JOB_FILES_WITH_PERMS", DialogueKind.SPOOL)
_declare("WRITE", "C: str constraint", "486 TRANSFER_DATA", DialogueKind.RETRIEVE)
_declare("WRITE", "C: str version, str constraint", "489 TRANSFER_DATA_WITH_PERMS", DialogueKind.RETRIEVE)
_declare("WRITE", "C: ad request; S?: ad reply; C*: str report", "507 TRANSFER_QUEUE_REQUEST")

# The job queue.
_declare("READ", "", "1111 QMGMT_READ_CMD", DialogueKind.QUEUE)
_declare("WRITE", "", "1112 QMGMT_WRITE_CMD", DialogueKind.QUEUE)
_declare(
    "READ",
    _AD_FOR_ADS,
    "429 GET_HISTORY 515 QUERY_SCHEDD_HISTORY 516 QUERY_JOB_ADS 519 QUERY_JOB_ADS_WITH_AUTH 540 QUERY_USERREC_ADS",
    topic=QUERY,
)
_declare("WRITE", "C: ad request; S: ad results; C?: int proceed; S?: int committed", "478 ACT_ON_JOBS")
_declare(
    "WRITE",
    _AD_FOR_AD,
    """509 GET_JOB_CONNECT_INFO 521 REASSIGN_SLOT 526 EXPORT_JOBS 527 IMPORT_EXPORTED_JOB_RESULTS 528 UNEXPORT_JOBS
    550 GET_CONTACT_INFO""",
)
_declare(
    "ADMINISTRATOR",
    "C: int count, ad* users; S: ad reply",
    "541 ENABLE_USERREC 542 DISABLE_USERREC 543 EDIT_USERREC 544 RESET_USERREC 549 DELETE_USERREC",
)
_declare("WRITE", "C: int cluster, int proc", "511 CLEAR_DIRTY_JOB_ATTRS")
_declare("WRITE", "C: str path, int mode, int uid, int gid; S: int allowed", "464 ATTEMPT_ACCESS")
_declare("WRITE", "C: ad request, claim* slots; S: ad reply", "531 DIRECT_ATTACH")
_declare("WRITE", _AD_FOR_AD, "551 CREATE_OCU_FOR_USERREC 552 REMOVE_OCU_FROM_USERREC")
_declare("READ", "C: ad request; S: int count, ad* ads", "553 QUERY_OCU_FROM_USERREC")
_declare("ADMINISTRATOR", _AD_FOR_AD, "559 CREATE_STARTUP_LIMIT")
_declare("READ", "C: ad request; S+: ad limit", "560 QUERY_STARTUP_LIMITS")
# The reply has each node's claim id as a plain string.
_declare("DAEMON", "C: int cluster, hidden claim_id; S: rest matches", "71003 GIVE_MATCHES")
# The request has DAGMan's secret.
_declare("", "C: rest request; S: ad reply", "61500 DAGMAN_GENERIC")

# High availability.
_declare("DAEMON", _AD, "700 HAD_ALIVE_CMD 701 HAD_SEND_ID_CMD")
_declare(
    "DAEMON",
    "C: str address",
    """703 HAD_BEFORE_PASSIVE_STATE 704 HAD_AFTER_ELECTION_STATE 705 HAD_AFTER_LEADER_STATE 706 HAD_IN_LEADER_STATE
    800 REPLICATION_TRANSFER_FILE 804 REPLICATION_SOLICIT_VERSION""",
)
_declare(
    "DAEMON",
    "C: str address, int gid, int clock, str version_address, int is_primary, int? state",
    """801 REPLICATION_LEADER_VERSION 802 REPLICATION_NEWLY_JOINED_VERSION 803 REPLICATION_GIVING_UP_VERSION
    805 REPLICATION_SOLICIT_VERSION_REPLY""",
)
_declare("DAEMON", "C: str address", "806 REPLICATION_TRANSFER_FILE_NEW", DialogueKind.OPAQUE)

# The master.
_declare(
    "ADMINISTRATOR",
    "",
    """453 RESTART 454 DAEMONS_OFF 455 DAEMONS_ON 456 MASTER_OFF 461 DAEMONS_OFF_FAST 462 MASTER_OFF_FAST
    484 DAEMONS_OFF_PEACEFUL 485 RESTART_PEACEFUL""",
)
_declare(
    "ADMINISTRATOR",
    "C: str subsystem",
    """467 DAEMON_OFF 468 DAEMON_OFF_FAST 469 DAEMON_ON 483 DAEMON_OFF_PEACEFUL 490 CHILD_ON 491 CHILD_OFF
    492 CHILD_OFF_FAST""",
)
_declare("ADMINISTRATOR", "C: str program", "508 SET_SHUTDOWN_PROGRAM")
_declare("ADMINISTRATOR", "C: ad request; S?: ad reply", "452 DAEMONS_OFF_FLEX")

# Every daemon.
_declare("DAEMON", "C: int signal", "60000 DC_RAISESIGNAL")
_declare("DAEMON", "C: int pid, int max_hang, real? lock_delay", "60008 DC_CHILDALIVE")
_declare("CONFIG", "C: str name, hidden assignment; S: int result", "60002 DC_CONFIG_PERSIST 60003 DC_CONFIG_RUNTIME")
_declare("READ", "C: str name; S: hidden* values", "457 CONFIG_VAL 60007 DC_CONFIG_VAL")
_declare(
    "ADMINISTRATOR",
    "",
    """60004 DC_RECONFIG 60005 DC_OFF_GRACEFUL 60006 DC_OFF_FAST 60012 DC_RECONFIG_FULL 60015 DC_OFF_PEACEFUL
    60016 DC_SET_PEACEFUL_SHUTDOWN 60041 DC_SET_FORCE_SHUTDOWN 60042 DC_OFF_FORCE""",
)
_declare("ADMINISTRATOR", "C: int type, str name", "60013 DC_FETCH_LOG", DialogueKind.FETCH_LOG)
_declare("ADMINISTRATOR", "C: int cutoff; S: int result", "60018 DC_PURGE_LOG")
_declare("", "", "60011 DC_NOP")
for _offset, _level in enumerate(
    "READ WRITE NEGOTIATOR ADMINISTRATOR OWNER CONFIG DAEMON ADVERTISE_STARTD ADVERTISE_SCHEDD ADVERTISE_MASTER".split()  # noqa: SIM905
):
    _declare(_level, "", f"{60020 + _offset} DC_NOP_{_level}")
_declare("DAEMON", "C: int* times; S: int* times", "60017 DC_TIME_OFFSET")
_declare("DAEMON", _AD, "60043 DC_SET_READY")
_declare("READ", "C: ad request; S~: ad reply", "60044 DC_QUERY_READY")
_declare("", "S: rest instance", "60045 DC_QUERY_INSTANCE")

# Credentials and tokens. Their messages are counted but never taken apart, so that no part can be shown.
_declare(
    "WRITE",
    _CREDENTIAL,
    """81 IMPERSONATION_TOKEN_REQUEST 479 STORE_CRED 497 STORE_POOL_CRED 523 COLLECTOR_TOKEN_REQUEST
    60046 DC_GET_SESSION_TOKEN 60047 DC_START_TOKEN_REQUEST 60048 DC_FINISH_TOKEN_REQUEST 60049 DC_LIST_TOKEN_REQUEST
    60050 DC_APPROVE_TOKEN_REQUEST 60051 DC_AUTO_APPROVE_TOKEN_REQUEST 60052 DC_EXCHANGE_SCITOKEN
    81001 CREDD_GET_CRED 81004 CREDD_GET_TOKEN 81030 CREDD_CHECK_CREDS 81099 CREDD_GET_PASSWD""",
)
_declare("DAEMON", "", "81100 CREDD_NOP")
_declare("ADMINISTRATOR", _CREDENTIAL, "555 PLACEMENT_USER_LOGIN 557 PLACEMENT_QUERY_TOKENS")
_declare("ADMINISTRATOR", "C: ad request; S: ad* ads", "556 PLACEMENT_QUERY_USERS 558 PLACEMENT_QUERY_AUTHORIZATIONS")

# X.509 proxies. A side that cannot do its part of a delegation sends no bytes in place of its certificate.
_DELEGATION: Final = "S: blob certificate; C?: blob certificate; S?: int result"
_declare("WRITE", f"C: int cluster, int proc; {_DELEGATION}", "499 DELEGATE_GSI_CRED_SCHEDD")
_declare("WRITE", _DELEGATION, "500 DELEGATE_GSI_CRED_STARTER")
_declare(
    "DAEMON",
    "C: hidden transfer_id; S: int result; C?: blob certificate; S?: blob certificate",
    "520 FETCH_PROXY_DELEGATION",
)
_declare("WRITE", "C: rest credential", "487 UPDATE_GSI_CRED", DialogueKind.OPAQUE)
_declare("DAEMON", "S?: int result; C*: rest credential", "501 DELEGATE_GSI_CRED_STARTD")

# Known by name alone. No daemon of 25.x serves them over the network as commands of their own.
_declare(
    "",
    None,
    """76 SHARED_PORT_PASS_SOCK 405 LOCAL_STATUS 477 START_AGENT 502 REQUEST_SANDBOX_LOCATION 524 GET_CEILING
    529 GET_FLOOR 1001 CA_REQUEST_CLAIM
    1002 CA_RELEASE_CLAIM 1003 CA_ACTIVATE_CLAIM 1004 CA_DEACTIVATE_CLAIM 1005 CA_SUSPEND_CLAIM 1006 CA_RESUME_CLAIM
    1007 CA_RENEW_LEASE_FOR_CLAIM 1009 CA_UPDATE_MACHINE_AD 1010 CA_BULK_REQUEST 1201 CA_LOCATE_STARTER
    1202 CA_RECONNECT_JOB 60009 DC_SERVICEWAITPIDS 71002 MPI_START_COMRADE 71005 UPDATE_JOBAD
    71006 TRANSFER_SANDBOX_AND_RM_JOB 72000 SQUAWK 73000 GRIDMAN_CHECK_LEASES 81000 CREDD_STORE_CRED
    81002 CREDD_REMOVE_CRED 81003 CREDD_QUERY_CRED 81020 CREDD_REFRESH_ALL""",
)

_NUMBERS: Final = {command.name: command.number for command in COMMANDS.values()}


def numbers_of(names: str) -> list[int]:
    """The commands of these names, which have spaces between them."""
    return [_NUMBERS[name] for name in names.split()]


# The commands that code singles out. They are literals, so that the compiler inlines them.
UPDATE_STARTD_AD: Final = 0
UPDATE_WITH_ACK: Final = 60
CCB_REGISTER: Final = 67
REVERSE_CONNECT: Final = 69
MERGE_STARTD_AD: Final = 73
SHARED_PORT_CONNECT: Final = 75
PROXY_CONNECT: Final = 82
NEGOTIATE: Final = 416
REQUEST_CLAIM: Final = 442
RELEASE_CLAIM: Final = 443
ACTIVATE_CLAIM: Final = 444
QMGMT_WRITE_CMD: Final = 1112
DC_AUTHENTICATE: Final = 60010
FILETRANS_UPLOAD: Final = 61000
FILETRANS_DOWNLOAD: Final = 61001

# Handlers that run an authentication exchange of their own if the handshake had none.
AUTHENTICATE_IN_BAND: Final = numbers_of(
    """ACT_ON_JOBS SPOOL_JOB_FILES SPOOL_JOB_FILES_WITH_PERMS TRANSFER_DATA TRANSFER_DATA_WITH_PERMS RECYCLE_SHADOW
    CA_AUTH_CMD QMGMT_READ_CMD QMGMT_WRITE_CMD CLEAR_DIRTY_JOB_ATTRS DELEGATE_GSI_CRED_SCHEDD"""
)
