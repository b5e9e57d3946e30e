"""The layouts that belong to no single command or call, and what may come at each turn of the longer dialogues."""

from collections.abc import Iterable
from typing import Final

from cedarscope.protocol.calls import QUEUE_CALL, SYSCALL
from cedarscope.protocol.commands import (
    AUTHENTICATE_IN_BAND,
    COMMANDS,
    NEGOTIATE,
    UPDATE,
    Command,
    DialogueKind,
    numbers_of,
)
from cedarscope.protocol.layout import Confirmed, FirstOf, Layout, Numbered, Shape

# The security handshake.
POLICY: Final = Layout("POLICY", "ad policy")
SESSION: Final = Layout("SESSION", "ad session")
RESUMED: Final = Layout("RESUMED", "ad reply")

METHODS: Final = {
    2: "CLAIMTOBE",
    4: "FS",
    8: "FS_REMOTE",
    16: "NTSSPI",
    32: "GSI",
    64: "KERBEROS",
    128: "ANONYMOUS",
    256: "SSL",
    512: "PASSWORD",
    1024: "MUNGE",
    2048: "TOKEN",
    4096: "SCITOKENS",
}
AUTH_OFFER: Final = Layout("AUTH_OFFER", "int methods")
AUTH_CHOICE: Final = Layout("AUTH_CHOICE", "int method")
AUTH_STATUS: Final = Layout("AUTH_STATUS", "int status")
AUTH_NAME: Final = Layout("AUTH_NAME", "int status, str? name")
AUTH_PATH: Final = Layout("AUTH_PATH", "str path")
AUTH_MUNGE: Final = Layout("AUTH_MUNGE", "int status, hidden credential")
AUTH_RECORD: Final = Layout("AUTH_RECORD", "int status, blob record")
AUTH_DATA: Final = Layout("AUTH_DATA", "rest data")
AUTH_PASSWORD: Final = Layout("AUTH_PASSWORD", "int status, int length, str client, blob nonce")
AUTH_TOKEN: Final = Layout("AUTH_TOKEN", "int status, int length, str client, str token, blob nonce")
AUTH_CHALLENGE: Final = Layout(
    "AUTH_CHALLENGE",
    "int status, int length, str client, int server_length, str server, blob client_nonce, blob nonce, blob proof",
)
AUTH_RESPONSE: Final = Layout("AUTH_RESPONSE", "int status, int length, str client, blob nonce, blob proof")
AUTH_DONE: Final = Layout("AUTH_DONE", "int has_key")
AUTH_KEY: Final = Layout("AUTH_KEY", "int length, int cipher, int duration, blob key")

# File transfer.
TRANSFER_START: Final = Layout("TRANSFER_START", "int final, ad? info")
TRANSFER_ITEM: Final = Layout("TRANSFER_ITEM", "int item")
# Before 6.9.5 the name shares its message with the mode or, before 6.7.7, the size.
FILE_NAME: Final = Layout("FILE_NAME", "str name, int? mode_or_size, int? chunk")
ALIVE_INTERVAL: Final = Layout("ALIVE_INTERVAL", "int seconds")
GO_AHEAD: Final = Layout("GO_AHEAD", "ad ad")
FILE_MODE: Final = Layout("FILE_MODE", "int mode")
FILE_SIZE: Final = Layout("FILE_SIZE", "int size, int? chunk")
FILE_EMPTY: Final = Layout("FILE_EMPTY", "int marker")
# Stands for a file's data among the events.
FILE_DATA: Final = Layout("FILE_DATA", "int delivered, int? chunk")
FILE_URL: Final = Layout("FILE_URL", "str url")
DELEGATION: Final = Layout("DELEGATION", "blob certificate")
TRANSFER_OTHER: Final = Layout("TRANSFER_OTHER", "ad ad")
TRANSFER_ACK: Final = Layout("TRANSFER_ACK", "ad ad")
SPOOL_JOBS: Final = Layout("SPOOL_JOBS", "int* ids")
SANDBOX_COUNT: Final = Layout("SANDBOX_COUNT", "int count")
SANDBOX_JOB: Final = Layout("SANDBOX_JOB", "ad job")
DONE: Final = Layout("DONE", "int result")
FETCHED: Final = Layout("DC_FETCH_LOG_REPLY", "int result, int? size, int? chunk")
PUTFILE_DATA: Final = Layout("putfile_data", "rest data")

OPAQUE: Final = Layout("OPAQUE", "rest data")

# A startd and its starter.
STARTER_SLOT: Final = Layout("STARTER_SLOT", "ad ad, ad? overlay")
STARTER_SECRETS: Final = Layout("STARTER_SECRETS", "rest secrets")
STARTER_UPDATE: Final = Layout("STARTER_UPDATE", "int kind, ad ad")
STARTER_UPDATE_REPLY: Final = Layout("STARTER_UPDATE_REPLY", "ad reply")

CCB_MESSAGE: Final = Layout("CCB_MESSAGE", "ad ad")
OLD_NEGOTIATE: Final = Layout("NEGOTIATE_OWNER", "str owner")


def request_of(command: Command) -> Shape:
    """What a command's client may send first."""
    request: Shape = command.request
    if command.dialogue == DialogueKind.QUEUE:
        request = QUEUE_CALL
    elif command.number == NEGOTIATE:
        request = FirstOf(request, OLD_NEGOTIATE)
    return FirstOf(request, AUTH_OFFER) if command.number in AUTHENTICATE_IN_BAND else request


def _commands(numbers: Iterable[int]) -> Numbered:
    return Numbered("command", {number: REQUESTS[number] for number in numbers})


REQUESTS: Final = {number: request_of(command) for number, command in COMMANDS.items() if command.declared}
COMMAND: Final = _commands(REQUESTS)
LOOPBACK_OPENING: Final = FirstOf(Confirmed(STARTER_SLOT, "MyAddress"), COMMAND)
_UPDATES: Final = [number for number in REQUESTS if COMMANDS[number].dialogue == DialogueKind.UPDATES]
LATER_UPDATE: Final = _commands(numbers_of("DC_NOP") + _UPDATES)  # condor_advertise signs off with DC_NOP
NEGOTIATOR_SAYS: Final = _commands(
    numbers_of(
        """PERMISSION NEGOTIATE SEND_JOB_INFO END_NEGOTIATE REJECTED PERMISSION_AND_AD REJECTED_WITH_REASON
        NEGOTIATE_WITH_SIGATTRS SEND_RESOURCE_REQUEST_LIST"""
    )
)
SCHEDD_SAYS: Final = _commands(numbers_of("NO_MORE_JOBS JOB_INFO"))
# What gives away the purpose of a connection whose start was missed.
NEW_AD: Final = _commands([number for number in _UPDATES if COMMANDS[number].topic == UPDATE])
NO_NEW_AD: Final = _commands([number for number in LATER_UPDATE.table if number not in NEW_AD.table])
TELLTALE: Final = FirstOf(
    Confirmed(NEW_AD, "Name"),
    NO_NEW_AD,
    NEGOTIATOR_SAYS,
    SCHEDD_SAYS,
    SYSCALL,
    QUEUE_CALL,
    Confirmed(CCB_MESSAGE, "Command", numbers_of("CCB_REGISTER CCB_REQUEST ALIVE")),
)
LOOPBACK_TELLTALE: Final = FirstOf(
    TELLTALE, *[Confirmed(STARTER_UPDATE, name) for name in ("CondorScratchDir", "JobState", "StarterIpAddr")]
)
