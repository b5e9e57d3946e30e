"""How each reply says no. Every reply is either read here, or listed with the reason why it is not."""

from collections.abc import Callable
from typing import Final, NamedTuple

from cedarscope.protocol.calls import CALL_FAILED
from cedarscope.protocol.commands import CLIENT, COMMANDS, QUERY, SERVER, DialogueKind
from cedarscope.protocol.events import Message
from cedarscope.protocol.layout import LAYOUTS
from cedarscope.wire.classad import Ad, read_ad
from cedarscope.wire.primitives import Malformed, Reader

# What became of each job in a job action. The others are success, and a job that is absent or in another state.
ACTION_ERROR: Final = 0
ACTION_DENIED: Final = 5
ACTION_OVER_LIMIT: Final = 6
_ACTIONS: Final = {
    1: "hold",
    2: "release",
    3: "remove",
    4: "remove",
    5: "vacate",
    6: "vacate",
    8: "suspend",
    9: "continue",
}
_CREDENTIAL_FAILURES: Final = (0, 2, 3, 4, 7, 8, 9, 10, 11, 12, 14)  # 5 and 13 answer a query, and a time is success


class No(NamedTuple):
    """A negative answer. Its texts are not yet masked."""

    code: int
    reason: str = ""
    errno: int = 0
    subject: str = ""  # what the request was about, such as a job


def _ad(message: Message) -> Ad | None:
    return message.ad("reply") or message.ad("results")


def _no(ad: Ad, code: int) -> No | None:
    """A daemon that asks for a retry is not ready yet, which is no refusal."""
    return None if ad.boolean("Retry") else No(ad.integer("ErrorCode") or code, ad.string("ErrorString"))


def _false(attribute: str) -> Callable[[Message], No | None]:
    def read(message: Message) -> No | None:
        ad = _ad(message)
        return _no(ad, 0) if ad is not None and ad.boolean(attribute) is False else None

    return read


def _nonzero(attribute: str) -> Callable[[Message], No | None]:
    def read(message: Message) -> No | None:
        ad = _ad(message)
        code = None if ad is None else ad.integer(attribute)
        return _no(ad, code) if ad is not None and code else None

    return read


def _not_success(message: Message) -> No | None:
    ad = _ad(message)
    return _no(ad, 0) if ad is not None and ad.string("Result") not in ("", "Success") else None


def _startup_limit(message: Message) -> No | None:
    ad = _ad(message)
    return No(-1, ad.string("StartupLimitError")) if ad is not None and ad.integer("StartupLimitStatus") else None


def _zero(message: Message) -> No | None:
    return No(0) if list(message.fields.values()) == [0] else None


def _negative(message: Message) -> No | None:
    result = message.integer("result") or 0
    return No(result) if result < 0 else None


def _fetch_log(message: Message) -> No | None:
    result = message.integer("result")
    return No(result) if result else None


def _no_certificate(message: Message) -> No | None:
    return No(0) if message.fields.get("certificate") == b"" else None


def _spool(message: Message) -> No | None:
    """Once files have moved, the same answer only repeats that a transfer failed."""
    connection = message.connection
    is_first = message.side == SERVER and connection.server_messages == 1
    return _zero(message) if is_first and connection.dialogue() == DialogueKind.SPOOL else None


def _job_action(message: Message) -> No | None:
    """The results are either totals, or one attribute for each job."""
    ad = _ad(message)
    if ad is None:
        return None
    verb = _ACTIONS.get(ad.integer("JobAction") or 0, "act on")
    for result in (ACTION_DENIED, ACTION_OVER_LIMIT, ACTION_ERROR):
        if count := ad.integer(f"result_total_{result}"):
            return No(result, subject=f"{verb} {count:,} job{'s' * (count != 1)}")
    for name, value in ad.items():
        kind, _, job = name.partition("_")
        if kind in ("job", "cluster") and value in (str(ACTION_DENIED), str(ACTION_OVER_LIMIT), str(ACTION_ERROR)):
            return No(int(value), subject=f"{verb} {kind} {job.replace('_', '.')}")
    return None


def _token(message: Message) -> No | None:
    """The reply is an ad that may hold a token, so nothing but its error is taken from it."""
    try:
        ad = read_ad(Reader(message.fields.get("reply", b""), message.prefixed))
    except Malformed:
        return None
    code = ad.integer("ErrorCode")
    return _no(ad, code) if code else None


def _stored_credential(message: Message) -> No | None:
    data: bytes = message.fields.get("reply", b"")
    code = int.from_bytes(data[:8], "big")
    # An export has zeros in place of these bytes.
    return No(code) if len(data) >= 8 and any(data) and code in _CREDENTIAL_FAILURES else None


def _end_of_listing(message: Message) -> No | None:
    """The last ad of a listing is no job: its Owner is the number 0."""
    ads = message.fields.get("ads")
    last: Ad | None = ads[-1] if ads else None
    code = None if last is None or last.integer("Owner") != 0 else last.integer("ErrorCode")
    return _no(last, code) if last is not None and code else None


def failed_call(request: Message, reply: Message) -> No | None:
    """For a call to the job queue. Whether a failure matters depends on the call, and is for a rule to judge."""
    rval, error = reply.integer("rval") or 0, reply.ad("error")
    if request.side != CLIENT or rval >= 0:
        return None
    cluster, proc = request.integer("cluster"), request.integer("proc")
    job = "" if cluster is None or proc is None else f"job {cluster}.{proc}" if proc >= 0 else f"cluster {cluster}"
    subject = " of ".join([part for part in (request.string("name") or request.string("owner"), job) if part])
    return No(rval, "" if error is None else error.string("ErrorReason"), abs(reply.integer("errno") or 0), subject)


def _words(text: str) -> list[str]:
    return text.split()


def _replies(commands: str, suffix: str = "_REPLY") -> list[str]:
    return [command + suffix for command in commands.split()]


_READERS: Final[list[tuple[Callable[[Message], No | None], list[str]]]] = [
    (
        _false("Result"),
        _replies(
            """DRAIN_JOBS CANCEL_DRAIN_JOBS REHOME CREATE_JOB_OWNER_SEC_SESSION START_SSHD STARTER_PEEK DAGMAN_GENERIC
            TRANSFER_QUEUE_REQUEST GET_JOB_CONNECT_INFO REASSIGN_SLOT GET_CONTACT_INFO"""
        ),
    ),
    (_false("ActionResult"), _replies("EXPORT_JOBS IMPORT_EXPORTED_JOB_RESULTS UNEXPORT_JOBS DIRECT_ATTACH")),
    (_false("Success"), _replies("MANAGE_CEILING MANAGE_FLOOR MANAGE_PRIORITY_FACTOR DAEMONS_OFF_FLEX")),
    (
        _nonzero("Result"),
        _replies(
            """ENABLE_USERREC DISABLE_USERREC EDIT_USERREC RESET_USERREC DELETE_USERREC CREATE_OCU_FOR_USERREC
            REMOVE_OCU_FROM_USERREC"""
        ),
    ),
    (_nonzero("ErrorCode"), _replies("SET_PRIORITYFACTOR")),
    (_not_success, _replies("CA_CMD CA_AUTH_CMD COALESCE_SLOTS COMMAND_DATA_SLOT")),
    (_startup_limit, _replies("CREATE_STARTUP_LIMIT")),
    (_job_action, _replies("ACT_ON_JOBS")),
    (_zero, _replies("ACT_ON_JOBS DELEGATE_GSI_CRED_SCHEDD DELEGATE_GSI_CRED_STARTER", "_REPLY_2")),
    (_zero, _replies("DC_PURGE_LOG FETCH_PROXY_DELEGATION")),
    (_negative, _replies("DC_CONFIG_PERSIST DC_CONFIG_RUNTIME")),
    (_fetch_log, _replies("DC_FETCH_LOG")),
    (
        _no_certificate,
        [*_replies("DELEGATE_GSI_CRED_SCHEDD DELEGATE_GSI_CRED_STARTER"), "FETCH_PROXY_DELEGATION_REPLY_2"],
    ),
    (_spool, ["DONE"]),
    (_stored_credential, _replies("STORE_CRED STORE_POOL_CRED")),
    (
        _token,
        _replies(
            """IMPERSONATION_TOKEN_REQUEST COLLECTOR_TOKEN_REQUEST DC_GET_SESSION_TOKEN DC_START_TOKEN_REQUEST
            DC_FINISH_TOKEN_REQUEST DC_LIST_TOKEN_REQUEST DC_APPROVE_TOKEN_REQUEST DC_AUTO_APPROVE_TOKEN_REQUEST
            DC_EXCHANGE_SCITOKEN CREDD_GET_TOKEN PLACEMENT_USER_LOGIN PLACEMENT_QUERY_TOKENS"""
        ),
    ),
]
# By the reply's type: what reads it as it comes.
READERS: Final = {name: reader for reader, names in _READERS for name in names}
# The same for replies that come once for each ad. Only the last of a connection is read.
LISTINGS: Final = dict.fromkeys(
    _replies(
        """GET_HISTORY QUERY_SCHEDD_HISTORY QUERY_JOB_ADS QUERY_JOB_ADS_WITH_AUTH QUERY_USERREC_ADS
        PLACEMENT_QUERY_USERS PLACEMENT_QUERY_AUTHORIZATIONS"""
    ),
    _end_of_listing,
)
# The replies that `failed_call` reads.
CALL_FAILURES: Final = (CALL_FAILED.name, "SendMaterializeData_reply")

_COLLECTOR_QUERIES: Final = [
    f"{command.name}_REPLY" for command in COMMANDS.values() if command.topic == QUERY and command.number < 100
]
# The replies that are not read here, by the reason.
NOT_READ: Final = {
    "The rules about claims and jobs judge it.": [
        *_replies("REQUEST_CLAIM ACTIVATE_CLAIM"),
        "REJECTED",
        "REJECTED_WITH_REASON",
    ],
    "The rules about transfers judge it.": ["GO_AHEAD", "TRANSFER_ACK", "TRANSFER_OTHER", "DELEGATION"],
    "It is no reply, but a part of a request or of a stream of files.": _words(
        """TRANSFER_START TRANSFER_ITEM FILE_NAME ALIVE_INTERVAL FILE_MODE FILE_SIZE FILE_EMPTY FILE_DATA FILE_URL
        SPOOL_JOBS SANDBOX_JOB putfile_data STARTER_SLOT STARTER_SECRETS STARTER_UPDATE NEGOTIATE_OWNER"""
    ),
    "It is never taken apart, since it may hold a credential.": ["OPAQUE"],
    "The rules about security and CCB judge it.": [
        *_words("POLICY SESSION RESUMED CCB_MESSAGE DC_SEC_QUERY_REPLY"),
        *[name for name in LAYOUTS if name.startswith("AUTH_")],
    ],
    "It is negative whenever a claim or a job has just ended, as happens in a healthy pool.": _replies(
        """ALIVE RELEASE_CLAIM DEACTIVATE_CLAIM DEACTIVATE_CLAIM_FORCIBLY DEACTIVATE_CLAIM_JOB_DONE RECYCLE_SHADOW
        DEACTIVATE_CLAIM_FINAL_XFER REACTIVATE_CLAIM_CHECK STARTER_VACATE_JOB STARTER_UPDATE"""
    ),
    "A negative answer is the answer to its question.": [
        *_replies("ATTEMPT_ACCESS CONFIG_VAL DC_CONFIG_VAL DC_QUERY_READY CREDD_CHECK_CREDS DELEGATE_GSI_CRED_STARTD"),
        "SANDBOX_COUNT",  # a refusal has the same bytes as a constraint that matches no job
        "GetAllJobsByConstraint_reply",
    ],
    "It is between a job and its shadow: the job handles a failure, or the starter reports an error.": [
        "event_notification_reply",
        "request_guidance_reply",
        "getcreds_reply",
        "get_docker_creds_reply",
    ],
    "It holds only data. A daemon that refuses hangs up, which is an early close.": [
        *_COLLECTOR_QUERIES,
        *[f"{command.name}_REPLY" for command in COMMANDS.values() if command.name.startswith("QUERY_HIST_")],
        *_replies(
            """UPDATE_STARTD_AD_WITH_ACK GET_PRIORITY GET_PRIORITY_ROLLUP GET_RESLIST GIVE_STATE GIVE_TOTALS_CLASSAD
            QUERY_OCU_FROM_USERREC QUERY_STARTUP_LIMITS GIVE_MATCHES DC_TIME_OFFSET DC_QUERY_INSTANCE CREDD_GET_CRED
            CREDD_GET_PASSWD"""
        ),
        "GetCapabilities_reply",
    ],
}
