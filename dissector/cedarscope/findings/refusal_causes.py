"""What a daemon's negative answer means, and whether it is a refusal at all."""

import re
from errno import EACCES, EINVAL, ENOENT, EPERM
from typing import Final

from cedarscope.findings.occurrence import ADMIN, ERROR, NOTE, USER, WARNING
from cedarscope.findings.words import quote
from cedarscope.pool.party import TOOLS, Party
from cedarscope.protocol.replies import ACTION_DENIED, ACTION_OVER_LIMIT
from cedarscope.protocol.sealed_replies import COMMIT, JOB_ACTION, NEW_CLUSTER, NEW_PROC
from cedarscope.records.frozen import Frozen
from cedarscope.records.refusal import Refusal

_SUBMISSION_CALLS: Final = ("SetJobFactory", "SendMaterializeData", "SendJobQueueAd", "SendSpoolFile")
# A tool that names a job, a user or a log that is not there has met no fault.
_NO_SUCH_THING: Final = re.compile(
    r"no such job|not running|no (valid )?clusters to|not found|does not exist", re.IGNORECASE
)
_NAMING: Final = ("GET_JOB_CONNECT_INFO", "GET_CONTACT_INFO", "EXPORT_JOBS", "UNEXPORT_JOBS", "REASSIGN_SLOT")
_NO_SUCH_LOG: Final = 1

_LIMITS: Final = {-2: "MAX_JOBS_SUBMITTED", -3: "MAX_JOBS_PER_OWNER", -4: "MAX_JOBS_PER_SUBMISSION"}
_USER_RECORDS: Final = (-5, -6, -7)  # disabled, unknown, not allowed
_CREDENTIAL_ERRORS: Final = {
    2: "the password is wrong",
    3: "it cannot switch users",
    4: "the connection is not encrypted",
    7: "that user may not store it",
    8: "the request's arguments are wrong",
    9: "the two sides' versions do not agree",
    10: "the credmon did not answer in time",
    11: "its configuration is not set up for that kind of credential",
    12: "the credential is not valid JSON",
    14: "the credential names a host that is not trusted",
}


class Meaning(Frozen):
    def __init__(
        self, what: str, why: str = "", advice: str = "", fix_by: str = ADMIN, severity: str = WARNING
    ) -> None:
        self.what = what  # what was refused
        self.why = why  # a clause, where the reply's code tells
        self.advice = advice
        self.fix_by = fix_by
        self.severity = severity


def meaning_of(refusal: Refusal, client: Party, server: Party) -> Meaning | None:
    """None for an ordinary negative result, a user's slip, or an answer that another rule judges."""
    if refusal.sealed:
        return _sealed(refusal, server)
    return _call(refusal, client, server) if refusal.is_call else _command(refusal, client, server)


def _call(refusal: Refusal, client: Party, server: Party) -> Meaning | None:
    call, errno = refusal.request, refusal.errno
    if call in (NEW_CLUSTER, NEW_PROC):
        return _new_job(refusal, server)
    if errno == ENOENT or call.startswith("Get"):  # an absent job or attribute, or the end of a listing
        return None
    if call.startswith(COMMIT):
        return _commit(refusal, client, server)
    what = call + (f" ({quote(refusal.subject)})" if refusal.subject else "")
    if call == "SetEffectiveOwner":
        advice = f"Check QUEUE_SUPER_USERS and QUEUE_SUPER_USER_MAY_IMPERSONATE on {server.name()}."
        return Meaning(what, "the caller may not act for that user", advice, severity=ERROR)
    if call.startswith(_SUBMISSION_CALLS):
        return Meaning(f"a submission ({call})", severity=ERROR)
    if errno in (EACCES, EPERM):
        advice = "Only a job's owner and QUEUE_SUPER_USERS may change it, and some attributes are protected."
        return Meaning(what, "permission denied", advice, _whose(client))
    return Meaning(what, "the name or the value is not valid", fix_by=_whose(client)) if errno == EINVAL else None


def _whose(client: Party) -> str:
    return USER if client.daemon in TOOLS else ADMIN


def _new_job(refusal: Refusal, server: Party) -> Meaning:
    what, limit = f"a submission ({refusal.request})", _LIMITS.get(refusal.code)
    if limit == "MAX_JOBS_PER_SUBMISSION":
        advice = f"Submit fewer jobs at once, or use max_materialize. The limit is {limit} on {server.name()}."
        return Meaning(what, f"it has more jobs than {limit} allows", advice, USER)
    if limit is not None:
        advice = f"Remove jobs that are no longer wanted, held ones first, or raise {limit} on {server.name()}."
        return Meaning(what, f"the queue has reached {limit}", advice, severity=ERROR)
    if refusal.code in _USER_RECORDS or refusal.errno == EACCES:
        advice = f"Check as whom that user authenticates, and from version 23 condor_qusers on {server.name()}."
        return Meaning(what, "that user may not submit", advice, severity=ERROR)
    return Meaning(what, severity=ERROR)


def _commit(refusal: Refusal, client: Party, server: Party) -> Meaning:
    what = f"{'a submission' if client.daemon == 'submit' else 'a change to the queue'} ({COMMIT})"
    # A submit requirement's reason is in the admin's own words, so only the errno tells that kind.
    if refusal.errno == EINVAL and refusal.reason and client.daemon in TOOLS:
        advice = f"Change the job as that reason asks. Such rules are in SUBMIT_REQUIREMENT_NAMES on {server.name()}."
        return Meaning(what, advice=advice, fix_by=USER)
    return Meaning(what, severity=ERROR)


def _command(refusal: Refusal, client: Party, server: Party) -> Meaning | None:
    request, code = refusal.request, refusal.code
    if request == JOB_ACTION and refusal.subject:
        return _job_action(refusal, client, server)
    if request.startswith("CA_") and client.daemon not in TOOLS:  # a reconnection, which is judged with its claim
        return None
    if (request in _NAMING or request.endswith("_USERREC")) and _NO_SUCH_THING.search(refusal.reason):
        return None
    if request == "DC_FETCH_LOG":
        return None if code == _NO_SUCH_LOG else Meaning(request, "it cannot open that log, or does not know its kind")
    if request.startswith("DC_CONFIG"):
        enabling = "ENABLE_RUNTIME_CONFIG" if request.endswith("RUNTIME") else "ENABLE_PERSISTENT_CONFIG"
        advice = f"Check {enabling} and the SETTABLE_ATTRS_ lists on {server.name()}."
        return Meaning(f"a change of its configuration ({request})", advice=advice)
    if request.startswith("STORE_"):
        return Meaning(request, _CREDENTIAL_ERRORS.get(code, ""))
    if "DELEGAT" in request:
        return Meaning(f"the delegation of an X.509 proxy ({request})")
    # The defrag daemon picks its machines from ads, which may be out of date.
    return Meaning(request, severity=NOTE if client.daemon == "defrag" else WARNING)


def _job_action(refusal: Refusal, client: Party, server: Party) -> Meaning:
    what = f"a request to {quote(refusal.subject)}"
    if refusal.code == ACTION_DENIED:
        advice = f"Only a job's owner, and QUEUE_SUPER_USERS on {server.name()}, may do that. Check the user's name."
        return Meaning(what, "permission denied", advice, _whose(client))
    return Meaning(what, "a limit was reached" if refusal.code == ACTION_OVER_LIMIT else "")


def _sealed(refusal: Refusal, server: Party) -> Meaning:
    request, advice = refusal.request, f"Read {server.log()} at that time, or give --keys to see the reason."
    if request == JOB_ACTION:
        why = "the dialogue ended early, as it also does when no such job exists"
        return Meaning("an action on jobs", why, advice, severity=NOTE)
    if request == COMMIT:
        why = "its last answer is long enough to hold an error, and the client did not go on to announce new jobs"
        return Meaning(f"a submission ({request})", why, advice)
    if refusal.is_call:
        advice += " The usual ones are a MAX_JOBS_ limit and a disabled user."
        return Meaning(f"a submission ({request})", "its answer has the length of an error", advice)
    return Meaning(request, "its answer has the length of an error", advice)
