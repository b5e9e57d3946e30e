"""Requests that daemons turn down, and the negative answers that are no refusal."""

from pathlib import Path

import pytest

from cedarscope.findings.occurrence import NOTE
from cedarscope.protocol import messages
from cedarscope.protocol.calls import QUEUE_CALLS, SYSCALLS
from cedarscope.protocol.commands import COMMANDS, SERVER
from cedarscope.protocol.layout import LAYOUTS, Layout
from cedarscope.protocol.replies import CALL_FAILURES, LISTINGS, NOT_READ, READERS
from support import packets
from support.built_transfers import AP, DESK, ad, talk
from support.cedar import message, values
from support.judging import alarms, judge

REAL = Path(__file__).parent / "captures/many-refusals"
TOKEN = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbGljZSJ9.bWFkZS11cC1zaWduYXR1cmUtbWFkZS11cA"


def asked(request, *replies):
    turns = [(0, request), *((1, reply) for reply in replies)]
    return judge(talk(DESK, AP, *turns).close().frames)


def test_every_declared_reply_is_read_or_listed_with_its_reason():
    replies = {step.layout.name for command in COMMANDS.values() for step in command.steps if step.side == SERVER}
    # Any other call fails with CALL_FAILED.
    calls = [*SYSCALLS.values(), *QUEUE_CALLS.values()]
    replies |= {call.reply.name for call in calls if isinstance(call.reply, Layout)} | {"CALL_FAILED"}
    replies |= {value.name for value in vars(messages).values() if isinstance(value, Layout)}
    accounted = [*READERS, *LISTINGS, *CALL_FAILURES, *(name for names in NOT_READ.values() for name in names)]
    assert replies - set(accounted) == set()
    assert set(accounted) <= set(LAYOUTS)
    assert len(accounted) == len(set(accounted))


def test_real_refusals_with_keys():
    findings = alarms(judge(packets.read(REAL / "capture.pcap.gz"), REAL / "keys.log"))
    assert {each.name for each in findings} == {"request-refused"}
    assert sorted((each.evidence["request"], each.fix_by) for each in findings) == [
        ("ACT_ON_JOBS", "user"),
        ("CommitTransactionNoFlags", "user"),
        ("DC_CONFIG_RUNTIME", "admin"),
        ("DC_GET_SESSION_TOKEN", "admin"),
        ("DRAIN_JOBS", "admin"),
        ("DRAIN_JOBS", "admin"),
        ("NewCluster", "admin"),
        ("NewProc", "user"),
        ("STORE_CRED", "admin"),
        ("SetAttribute", "user"),
    ]
    told = " ".join(each.summary for each in findings)
    phrases = [
        "ask for less than 9 GB",
        "MAX_JOBS_PER_SUBMISSION",
        "left the group",
        "as daemon@",
        "meant for a startd",
    ]
    assert [phrase for phrase in phrases if phrase not in told] == []


def test_real_refusals_with_no_keys():
    findings = judge(packets.read(REAL / "capture.pcap.gz"))
    assert {(each.name, each.certainty) for each in findings} == {("request-refused", "inferred")}
    assert sorted((each.evidence["request"], each.severity == NOTE) for each in findings) == [
        ("ACT_ON_JOBS", True),
        ("CommitTransaction", False),
        ("DRAIN_JOBS", False),
        ("DRAIN_JOBS", False),
        ("NewCluster", False),
        ("NewProc", False),
    ]


@pytest.mark.parametrize(
    ("asking", "yes", "no"),
    [
        (message(541, 1, {}), message(ad(Result=0)), message(ad(Result=1, ErrorString="said"))),
        (message(526, {}), message(ad(ActionResult=1)), message(ad(ActionResult=0, ErrorString="said"))),
        (message(507, {}), message(ad(Result=1)), message(ad(Result=0, ErrorString="said"))),
        (message(532, {}), message(ad(Success=True)), message(ad(Success=False, ErrorString="said"))),
        (message(1502, {}), message(ad(Result=False, Retry=True)), message(ad(Result=False, ErrorString="said"))),
        (message(515, {}), message(ad(Owner=0, ErrorCode=0)), message(ad(Owner=0, ErrorCode=9, ErrorString="said"))),
        (message(60046, {}), message(ad(Token=TOKEN)), message(ad(ErrorCode=3, ErrorString=f"said {TOKEN}"))),
    ],
    ids=["user-record", "export", "transfer-queue", "ceiling", "sshd", "history", "token"],
)
def test_each_way_to_say_no(asking, yes, no):
    assert alarms(asked(asking, yes)) == []
    (finding,) = alarms(asked(asking, no))
    assert finding.name == "request-refused" and "said" in finding.summary
    assert TOKEN.rpartition(".")[2] not in finding.summary + str(finding.evidence)


@pytest.mark.parametrize(
    ("call", "errno"),
    [(values(10010, 1, 0, "NoSuch"), 22), (values(10013, 0), 0), (values(10006, 9, 0, "1", "Note"), 2)],
    ids=["absent-attribute", "end-of-listing", "absent-job"],
)
def test_an_ordinary_negative_result_is_no_refusal(call, errno):
    assert asked(message(1112, call), message(-1, errno)) == []


def test_a_spool_that_is_refused_is_not_blamed_on_the_client_that_then_closes():
    spool = talk(DESK, AP, (0, message(488, "version", 1) + message(1, 0) + message(0, {"SandboxSize": 1})))
    (finding,) = alarms(judge(spool.send(1, message(0)).close().frames))
    assert (finding.name, finding.hosts[0]) == ("request-refused", AP)


def test_a_command_that_is_newer_than_the_server_is_no_policy_mismatch():
    def hung_up_on(version):
        policy = ad(Authentication="NO", RemoteVersion=f"$CondorVersion: {version} 2022-09-29 $")
        answered = [(0, message(60010, ad(Command=421))), (1, message(policy) + message(ad(ReturnCode="AUTHORIZED")))]
        later = talk(DESK, AP, (0, message(60010, ad(Command=540, Encryption="REQUIRED"))), at=1, port=40001).close(1)
        (finding,) = alarms(judge(talk(DESK, AP, *answered).close().frames + later.frames))
        return finding.name

    assert (hung_up_on("9.0.17"), hung_up_on("23.0.0")) == ("request-refused", "policy-mismatch")
