"""Tells a daemon that does not know a command from one that dislikes a security policy. Both just hang up."""

import re
from typing import Final

from cedarscope.pool.party import daemon_of_command
from cedarscope.pool.sinful import daemon_of_sock
from cedarscope.protocol.commands import COMMANDS, SERVER, numbers_of
from cedarscope.records.connection import ConnectionRecord

_VERSION: Final = re.compile(r"(\d{1,4})\.(\d{1,4})\.")
_CORE_DAEMONS: Final = ("collector", "negotiator", "master", "schedd", "startd", "credd")
# The one daemon that serves each of the commands of admins' tools. `daemon_of_command` knows those between daemons.
_SERVED_BY: Final = {
    "credd": "STORE_CRED CREDD_GET_CRED CREDD_CHECK_CREDS",  # on Windows a schedd takes the first, and then answers
    "master": "RESTART RESTART_PEACEFUL DAEMONS_ON DAEMONS_OFF DAEMONS_OFF_FAST DAEMONS_OFF_PEACEFUL STORE_POOL_CRED",
    "negotiator": "SET_PRIORITY SET_PRIORITYFACTOR SET_CEILING SET_FLOOR RESET_USAGE RESET_ALL_USAGE DELETE_USER",
    "schedd": "QUERY_USERREC_ADS ENABLE_USERREC DISABLE_USERREC EDIT_USERREC EXPORT_JOBS GET_JOB_CONNECT_INFO",
    "startd": "VACATE_CLAIM VACATE_CLAIM_FAST VACATE_ALL_CLAIMS VACATE_ALL_FAST",
}
_SERVER_OF: Final = {number: daemon for daemon, names in _SERVED_BY.items() for number in numbers_of(names)}
# The series in whose source a command first appears, for those since 9.0 that tools and daemons send to their peers.
_ADDED_IN: Final = {
    (9, 4): "EXPORT_JOBS IMPORT_EXPORTED_JOB_RESULTS UNEXPORT_JOBS",
    (9, 12): "DAEMONS_OFF_FLEX",
    (10, 2): "SET_FLOOR",
    (10, 4): "DIRECT_ATTACH",
    (10, 6): "DELETE_USERREC DISABLE_USERREC EDIT_USERREC ENABLE_USERREC QUERY_USERREC_ADS RESET_USERREC",
    (23, 2): "QUERY_MULTIPLE_ADS QUERY_MULTIPLE_PVT_ADS",
    (24, 7): "DEACTIVATE_CLAIM_JOB_DONE",
    (24, 8): "GET_CONTACT_INFO",
    (25, 5): "CREATE_OCU_FOR_USERREC QUERY_OCU_FROM_USERREC REACTIVATE_CLAIM_CHECK REMOVE_OCU_FROM_USERREC",
    (25, 6): "CREATE_STARTUP_LIMIT QUERY_STARTUP_LIMITS",
    (25, 8): "DEACTIVATE_CLAIM_FINAL_XFER",
    (25, 10): "REHOME",
    (25, 11): "COMMAND_DATA_SLOT MANAGE_CEILING",
    (25, 12): "MANAGE_FLOOR MANAGE_PRIORITY_FACTOR",
}
_SINCE: Final = {number: version for version, names in _ADDED_IN.items() for number in numbers_of(names)}


def why_unknown(connection: ConnectionRecord, server_version: str) -> str | None:
    """A clause, or nothing if the server said so itself. None if there is no sign that the command was unknown."""
    if connection.return_code == "CMD_NOT_FOUND":
        return ""
    if connection.offer is None or connection.out_of_step or not connection.was_read_then_closed():
        return None
    number = connection.wanted_command()
    if number not in COMMANDS:
        return "no daemon of 25.13 serves it either" if number >= 0 else None
    meant = _SERVER_OF.get(number) or daemon_of_command(number, SERVER)
    reached = daemon_of_sock(connection.shared_port_id)
    if meant in _CORE_DAEMONS and reached in _CORE_DAEMONS and meant != reached and not _is_shared(meant, reached):
        return f"it is meant for a {meant}"
    since, version = _SINCE.get(number), _VERSION.search(server_version)
    if since is not None and version is not None and (int(version[1]), int(version[2])) < since:
        return f"it came with version {since[0]}.{since[1]}, and that host runs {version[1]}.{version[2]}"
    return None


def _is_shared(meant: str, reached: str) -> bool:
    """A startd and a schedd also answer some of the collector's queries about themselves."""
    return meant == "collector" and reached in ("startd", "schedd")
