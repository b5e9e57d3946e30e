"""Why a transfer failed, read from its hold codes and from the reason that the failing side gave."""

import re
from collections.abc import Iterable
from typing import Final, NamedTuple

from cedarscope.findings.occurrence import ADMIN, NETWORK, USER
from cedarscope.findings.words import quote
from cedarscope.pool.party import Party
from cedarscope.protocol.plugins import failures_in
from cedarscope.protocol.sandbox import INPUT, OUTPUT, UrlResult
from cedarscope.records.frozen import Frozen
from cedarscope.records.transfer import TransferRecord, UrlRecord

RECEIVER_FAILED: Final = 12
_SENDER_FAILED: Final = 13
_INPUT_TOO_LARGE: Final = 32
_OUTPUT_TOO_LARGE: Final = 33
FAILURE_CODES: Final = (RECEIVER_FAILED, _SENDER_FAILED, _INPUT_TOO_LARGE, _OUTPUT_TOO_LARGE)
_NO_PLUGIN_SUBCODES: Final = (-1001, -1002, -1003)

# The reason has the C library's words for an error, whose numbers differ between systems.
_SYSTEM_ERROR: Final = re.compile(r"(?:\(errno \d+\) |error \d+ \()([A-Za-z/ -]{1,60})")
_STREAMS: Final = ("_condor_stdout", "_condor_stderr")


class Failure(NamedTuple):
    """What one side said of a transfer that it could not finish."""

    party: Party
    is_sender: bool
    direction: str
    is_spool: bool  # it was reading or writing the schedd's spool, and not a folder of the user's
    is_final: bool
    code: int
    subcode: int
    reason: str
    url: str = ""  # the first that failed, and what its plug-in said
    url_error: str = ""
    http_status: int = 0


class Diagnosis(Frozen):
    def __init__(self, cause: str, words: str, advice: str, fix_by: str = ADMIN) -> None:
        self.cause = cause  # its name in the evidence; empty if it is unknown
        self.words = words  # a clause
        self.advice = advice
        self.fix_by = fix_by


def failure_of(transfer: TransferRecord, party: Party) -> Failure:
    is_sender, direction = transfer.failed_side == transfer.sender, transfer.direction
    is_spool = party.daemon == "schedd" or (direction == OUTPUT and not transfer.final and not is_sender)
    code, subcode = transfer.hold_code or 0, transfer.hold_subcode or 0
    failure = Failure(party, is_sender, direction, is_spool, bool(transfer.final), code, subcode, transfer.reason)
    return _with_failed_url(failure, transfer.url_results)


def reported_failure(party: Party, direction: str, code: int, subcode: int, reason: str) -> Failure:
    """From the starter's error event, which repeats the reason of whichever side failed. `party` is that side."""
    failure = Failure(party, code != RECEIVER_FAILED, direction, False, direction == OUTPUT, code, subcode, reason)
    return _with_failed_url(failure, failures_in(reason))


def _with_failed_url(failure: Failure, results: Iterable[UrlRecord | UrlResult]) -> Failure:
    for result in results:
        if not result.succeeded:
            return failure._replace(url=result.url, url_error=result.error, http_status=result.http_status or 0)
    return failure


def diagnose(failure: Failure) -> Diagnosis:
    found = _too_large(failure) or _plugin(failure) or _htcondors_own_error(failure) or _file_system(failure)
    return found or Diagnosis("", "", f"Read {failure.party.log()} at that time.")


def diagnose_delegation(failure: Failure) -> Diagnosis:
    if failure.is_sender:
        advice = "Check that the file which x509userproxy names holds a proxy and its key, and has not expired."
        return Diagnosis("delegation", "it could not sign a delegation of the job's X.509 proxy", advice, USER)
    advice = (
        f"Read {failure.party.log()} at that time for OpenSSL's error. With DELEGATE_JOB_GSI_CREDENTIALS = false, "
        "a proxy is copied and not delegated."
    )
    return Diagnosis("delegation", "it could not make the request to delegate the job's X.509 proxy", advice)


def _too_large(failure: Failure) -> Diagnosis | None:
    if failure.code not in (_INPUT_TOO_LARGE, _OUTPUT_TOO_LARGE):
        return None
    what = INPUT if failure.code == _INPUT_TOO_LARGE else OUTPUT
    advice = (
        f"Send less, or raise the limit: max_transfer_{what}_mb in the submit file, or else "
        f"MAX_TRANSFER_{what.upper()}_MB on the access point."
    )
    return Diagnosis("size-limit", f"the {what} is larger than the job's limit", advice, USER)


def _mentions(text: str, *phrases: str) -> bool:
    lower = text.lower()
    return any(phrase in lower for phrase in phrases)


def _plugin(failure: Failure) -> Diagnosis | None:
    host = failure.party.name()
    if failure.url:
        return _http(failure) or _url_unreached(failure) or _file_system_full(failure) or _other_url_error(failure)
    reason = failure.reason.partition("|FILETRANSFER")[0]  # what follows is about plug-ins that were not needed
    if "FILETRANSFER" not in reason and failure.subcode not in _NO_PLUGIN_SUBCODES:
        return None
    if _mentions(reason, "timed out after"):
        advice = f"Try the URL from {host}. MAX_FILE_TRANSFER_PLUGIN_LIFETIME sets how long a plug-in may run."
        return Diagnosis("plugin-timeout", "a URL plug-in ran too long and was killed", advice)
    if _mentions(reason, "are disabled by configuration", "not allowed"):
        advice = f"Check ENABLE_URL_TRANSFERS, and whether jobs may bring their own plug-ins, on {host}."
        return Diagnosis("plugin-missing", "its configuration forbids the plug-in that a URL needs", advice)
    is_missing = _mentions(reason, "plugin for type", "failed to execute", "not operational")
    if is_missing or failure.subcode in _NO_PLUGIN_SUBCODES:
        advice = f"Check the URL's scheme, and that FILETRANSFER_PLUGINS on {host} names a plug-in for it that runs."
        return Diagnosis("plugin-missing", "it has no working plug-in for a URL", advice)
    return Diagnosis("plugin", "a URL plug-in failed", f"Read {failure.party.log()} for the plug-in's own output.")


def _http(failure: Failure) -> Diagnosis | None:
    status = failure.http_status
    if not status:
        return None
    cause, words = f"http-{status}", f"the server of {quote(failure.url)} answered with HTTP status {status}"
    if status in (404, 410):
        return Diagnosis(
            cause, f"{words}, not found", "Correct the URL in the submit file, or put the file there.", USER
        )
    if status in (401, 403):
        advice = "Check the job's credentials for that server, and who may use that URL."
        return Diagnosis(cause, f"{words}, access denied", advice, USER)
    return Diagnosis(
        cause, words, f"Read that server's log, or that of any HTTP proxy that {failure.party.name()} uses."
    )


def _url_unreached(failure: Failure) -> Diagnosis | None:
    error, url, host = _without_names(failure.url_error, failure.url), quote(failure.url), failure.party.name()
    if _mentions(error, "resolve proxy"):
        words = f"its plug-in could not look up the HTTP proxy for {url}"
        return Diagnosis("url-dns", words, f"Check http_proxy in the job's environment, and DNS on {host}.", NETWORK)
    if _mentions(error, "resolve host", "resolving timed out", "no such host", "name resolution", "service not known"):
        advice = f"Check the spelling of the server's name, and then look it up on {host}."
        return Diagnosis("url-dns", f"its plug-in could not look up the server of {url}", advice, NETWORK)
    advice = f"Fetch that URL on {host}, and check the server and the firewalls on the way to it."
    if _mentions(error, "timed out", "timeout", "lack of progress", "too slow"):
        return Diagnosis("url-timeout", f"its plug-in timed out on {url}", advice, NETWORK)
    if _mentions(error, "failed to connect", "connection refused", "no route to host", "network is unreachable"):
        return Diagnosis("url-connect", f"its plug-in could not connect to the server of {url}", advice, NETWORK)
    if _mentions(error, "certificate"):
        advice = f"Check that server's certificate, and the authorities that {host} trusts."
        return Diagnosis("url-certificate", f"its plug-in met a certificate error on {url}", advice)
    return None


def _without_names(error: str, url: str) -> str:
    """Leaves out paths, and the URL's server and file. A name such as timeout.sh says nothing of what went wrong."""
    server, _, path = url.partition("://")[2].partition("/")
    names = (server.partition(":")[0], path.rpartition("/")[2])
    return " ".join([word for word in error.split() if "/" not in word and word.strip("\"',:") not in names])


def _other_url_error(failure: Failure) -> Diagnosis:
    advice = f"Try that URL on {failure.party.name()}, and read {failure.party.log()} at that time."
    return Diagnosis("url", f"its plug-in failed on {quote(failure.url)}", advice)


def _htcondors_own_error(failure: Failure) -> Diagnosis | None:
    """The errors that HTCondor has words of its own for."""
    reason = failure.reason
    if _mentions(reason, "remaps resulted in a cycle", "remap of output file resulted in a url"):
        return Diagnosis("remap", "a remap cannot be followed", "Correct transfer_output_remaps.", USER)
    if _mentions(reason, "illegal sandbox path"):
        advice = "Name the job's files by paths that stay within its folder."
        return Diagnosis("illegal-path", "a file's path leads out of the job's folder", advice, USER)
    if _mentions(reason, "symlinks to directories"):
        advice = "Name the folder itself in the submit file."
        return Diagnosis("symlink", "one of the files is a symbolic link to a folder", advice, USER)
    if _mentions(reason, "transfer queue", "request to transfer files for"):
        advice = "Read the SchedLog on the access point at that time."
        return Diagnosis("queue", "it got no place in the schedd's transfer queue", advice)
    # HTCondor writes its own refusal in small letters, whereas the C library's begins with a capital.
    if _mentions(reason, "permission denied to write file") or reason.endswith(": permission denied"):
        advice = f"Check the path, and LIMIT_DIRECTORY_ACCESS on {failure.party.name()}."
        return Diagnosis("path-forbidden", "HTCondor itself does not allow that path", advice)
    return None


def _system_error(failure: Failure) -> str:
    found = _SYSTEM_ERROR.search(failure.url_error or failure.reason)
    return "" if found is None else found[1].lower()


def _file_system_full(failure: Failure) -> Diagnosis | None:
    error, host = _system_error(failure), failure.party.name()
    if "no space left" in error:
        advice = f"Free some space, or inodes, in that file system on {host}."
        if failure.party.daemon == "starter":
            advice += " If the host enforces disk limits, raise the job's request_disk."
        return Diagnosis("disk-full", "the disk is full", advice)
    if "quota exceeded" in error:
        return Diagnosis(
            "quota", "a disk quota is used up", f"Delete files or raise the quota for that path on {host}."
        )
    return None


def _file_system(failure: Failure) -> Diagnosis | None:
    error, host = _system_error(failure), failure.party.name()
    if _mentions(error, "read-only", "input/output", "stale"):
        advice = f"Check that file system's mount, and the kernel's log, on {host}."
        return Diagnosis("file-system", f'the file system answers "{error.strip()}"', advice)
    if _mentions(error, "no such file", "not a directory"):
        return _missing_file(failure) if failure.is_sender else _missing_folder(failure)
    if _mentions(error, "permission denied", "not permitted"):
        return _forbidden(failure)
    if "is a directory" in error and not failure.is_sender and _is_users_folder(failure):
        advice = "Give the output another name, or remove that folder."
        return Diagnosis("name-taken", "a folder has the name that a file is to get", advice, USER)
    return _file_system_full(failure)


def _is_users_folder(failure: Failure) -> bool:
    """Whether the side that failed is the one where the job was submitted."""
    return not failure.is_spool and failure.direction == (INPUT if failure.is_sender else OUTPUT)


def _missing_file(failure: Failure) -> Diagnosis | None:
    host = failure.party.name()
    if _is_users_folder(failure):
        advice = (
            "Correct executable, input or transfer_input_files in the submit file, or restore the file. If it should "
            f"be there, check that its file system is mounted on {host}."
        )
        return Diagnosis("input-missing", "an input file or the executable does not exist", advice, USER)
    if failure.is_spool:
        return Diagnosis("spool", "a file is missing from the spool", f"Check what else changes SPOOL on {host}.")
    if failure.direction != OUTPUT or _mentions(failure.reason, *_STREAMS):  # the starter makes those two, not the job
        return None
    command = "transfer_output_files" if failure.is_final else "transfer_checkpoint_files or transfer_output_files"
    advice = f"Correct {command} in the submit file, or read the job's error output for why it did not write the file."
    return Diagnosis("output-not-made", f"the job did not leave a file that its {command} names", advice, USER)


def _missing_folder(failure: Failure) -> Diagnosis | None:
    host = failure.party.name()
    if _is_users_folder(failure):
        advice = (
            "Create the folder, or correct output, error, initialdir or transfer_output_remaps in the submit file. "
            f"If it should be there, check that its file system is mounted on {host}."
        )
        return Diagnosis("folder-missing", "the folder that it belongs in does not exist", advice, USER)
    if failure.is_spool:
        return Diagnosis("spool", "its folder in the spool does not exist", f"Check what else changes SPOOL on {host}.")
    return None


def _forbidden(failure: Failure) -> Diagnosis:
    host, verb = failure.party.name(), "read" if failure.is_sender else "write"
    words = f"it has no permission to {verb} a file"
    if _is_users_folder(failure) or (failure.is_sender and failure.direction == OUTPUT and not failure.is_spool):
        return Diagnosis("permission", words, f"Let the job's owner {verb} that path on {host}, or name another.", USER)
    folder = "SPOOL" if failure.is_spool else "EXECUTE" if failure.direction == INPUT else "that path"
    return Diagnosis("permission", words, f"Check the owner and mode of {folder} on {host}.")
