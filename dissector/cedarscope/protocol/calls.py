"""The two remote-call protocols: the starter's syscalls to its shadow, and job queue management.

A request is a call number and its arguments. A reply is `int rval` and the results, or a negative rval and an errno.
Results that start with `=` are the whole reply, whatever rval is. Results of None mean that there is no reply.
"""

from typing import Final

from cedarscope.protocol.layout import Layout, Numbered, Result, Shape

CALL_FAILED: Final = Layout("CALL_FAILED", "int rval, int? errno, ad? error")


class Call:
    def __init__(self, number: int, name: str, arguments: str, results: str | None) -> None:
        self.number = number
        self.name = name
        self.request = Layout(name, arguments, "call")
        self.reply: Shape | None = None
        if results is not None and results.startswith("="):
            self.reply = Layout(f"{name}_reply", results[1:])
        elif results is not None:
            self.reply = Result(Layout(f"{name}_reply", f"int rval, {results}"), CALL_FAILED)


def _table(*rows: tuple[str, str, str | None]) -> dict[int, Call]:
    table = {}
    for names, arguments, results in rows:
        words = names.split()
        for number, name in zip(words[::2], words[1::2], strict=True):
            table[int(number)] = Call(int(number), name, arguments, results)
    return table


SYSCALLS: Final = _table(
    # A job's life.
    ("-63 get_job_info", "", "ad job"),
    ("-76 get_user_info", "", "ad user"),
    ("-77 register_starter_info -81 register_job_info -82 job_termination -75 register_mpi_master_info", "ad ad", ""),
    ("-62 register_machine_info", "str uid_domain, str filesystem_domain, str starter, str host, int? key", ""),
    ("-64 get_executable", "", "str path"),
    ("-78 begin_execution", "", ""),
    ("-84 dprintf_stats", "str line", ""),
    ("-65 job_exit", "int status, int reason, ad? ad", ""),
    ("284 ulog", "ad event", None),
    ("304 event_notification", "ad event", "=int rval"),
    ("305 request_guidance", "ad request", "=int rval, ad guidance"),
    (
        "288 get_sec_session_info",
        "encrypt on, str reconnect_info, str transfer_info",
        "str reconnect_id, str reconnect_info, hidden reconnect_key, "
        "str transfer_id, str transfer_info, hidden transfer_key",
    ),
    ("302 getcreds", "str unused", "=rest credentials"),
    ("-85 get_docker_creds", "ad request", "=rest credentials"),
    ("303 get_delegated_proxy", "str path, int expiry", None),
    # Chirp and streamed I/O.
    ("66 open", "int flags, int mode, str path", ""),
    ("10 close 26 fsync", "int fd", ""),
    ("54 lseek", "int fd, int offset, int whence", ""),
    ("71 read", "int fd, int length", "rest data"),
    ("289 pread", "int fd, int length, int offset", "rest data"),
    ("299 sread", "int fd, int length, int offset, int stride_length, int stride_skip", "rest data"),
    ("120 write", "int fd, int length, rest data", ""),
    ("290 pwrite", "int fd, int length, int offset, rest data", ""),
    ("291 swrite", "int fd, int length, int offset, int stride_length, int stride_skip, rest data", ""),
    ("115 unlink 79 rmdir 292 rmall", "str path", ""),
    ("78 rename 52 link 111 symlink", "str path, str new_path", ""),
    ("58 mkdir 1 access 7 chmod", "str path, int mode", ""),
    ("113 truncate", "str path, int length", ""),
    ("8 chown 251 lchown", "str path, int uid, int gid", ""),
    ("242 utime", "str path, int accessed, int modified", ""),
    ("19 fchmod", "int fd, int mode", ""),
    ("27 ftruncate", "int fd, int length", ""),
    ("20 fchown", "int fd, int uid, int gid", ""),
    ("108 stat 55 lstat 109 statfs 293 getfile", "str path", "rest data"),
    ("24 fstat 25 fstatfs", "int fd", "rest data"),
    ("72 readlink 298 whoareyou", "str name, int length", "rest data"),
    ("297 whoami", "int length", "rest data"),
    ("294 putfile", "str path, int mode, int length", ""),
    ("296 getdir 295 getlongdir -74 get_file_info_new", "str path", "str result"),
    ("285 get_job_attr", "str name", "hidden value"),
    ("286 set_job_attr", "str value, str name", ""),
    ("287 constrain", "str constraint", ""),
)

_JOB: Final = "int cluster, int proc"
_COMMIT: Final = "ad? notes"
QUEUE_CALLS: Final = _table(
    ("10001 InitializeConnection 10022 InitializeReadOnlyConnection 10028 CloseSocket", "", None),
    ("10036 GetCapabilities", "int mask", "=ad capabilities"),
    ("10030 SetEffectiveOwner", "str owner", ""),
    ("10035 SetAllowProtectedAttrChanges", "int allow", ""),
    ("10023 BeginTransaction 10024 AbortTransaction 10002 NewCluster", "", ""),
    ("10003 NewProc 10004 DestroyCluster", "int cluster", ""),
    ("10005 DestroyProc", _JOB, ""),
    ("10016 DestroyClusterByConstraint", "str constraint", ""),
    ("10006 SetAttribute", f"{_JOB}, str value, str name", ""),
    ("10027 SetAttribute2", f"{_JOB}, str value, str name, byte flags", ""),
    ("10021 SetAttributeByConstraint", "str constraint, str value, str name", ""),
    ("10032 SetAttributeByConstraint2", "str constraint, str value, str name, byte flags", ""),
    ("10025 SetTimerAttribute", f"{_JOB}, str name, int seconds", ""),
    ("10012 DeleteAttribute", f"{_JOB}, str name", ""),
    ("10008 GetAttributeFloat", f"{_JOB}, str name", "real value"),
    ("10009 GetAttributeInt", f"{_JOB}, str name", "int value"),
    ("10010 GetAttributeString 10011 GetAttributeExpr", f"{_JOB}, str name", "hidden value"),
    ("10018 GetJobAd 10033 GetDirtyAttributes", _JOB, "ad job"),
    ("10019 GetJobByConstraint", "str constraint", "ad job"),
    ("10013 GetNextJob", "int first", "ad job"),
    ("10020 GetNextJobByConstraint 10034 GetNextDirtyJobByConstraint", "int first, str constraint", "ad job"),
    ("10026 GetAllJobsByConstraint", "str constraint, str projection", "=ad[0] jobs, int rval, int errno"),
    ("10037 SetJobFactory", "int cluster, int count, str file, hidden text", ""),
    ("10039 SendMaterializeData", "int cluster, int flags, rest data", "=str file, int count, int rval, int? errno"),
    ("10040 SendJobQueueAd", "int cluster, int type, int flags, ad ad", ""),
    ("10017 SendSpoolFile", "str name", ""),
    ("10029 SendSpoolFileIfNeeded", "ad request", ""),
    ("10007 CommitTransactionNoFlags", "", _COMMIT),
    ("10031 CommitTransaction", "int flags", _COMMIT),
)

SYSCALL: Final = Numbered("call", {number: call.request for number, call in SYSCALLS.items()})
QUEUE_CALL: Final = Numbered("call", {number: call.request for number, call in QUEUE_CALLS.items()})

GET_DELEGATED_PROXY: Final = 303
PUTFILE: Final = 294
SET_ATTRIBUTE_2: Final = 10027
NO_ACK: Final = 2  # a flag of SetAttribute2
SEND_SPOOL_FILE: Final = (10017, 10029)
