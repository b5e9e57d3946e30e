"""Each way in which authentication or trust fails gets words and advice of its own."""

import pytest
from test_finding_rules import AP, CM, EP, C, S, authenticating, greeting, only, talk, text, token, until

from cedarscope.reports.words import evidence
from support import packets
from support.cedar import message
from support.judging import alarms, judge, names
from support.packets import START
from support.recordings import recording


def recorded(name, keys=True):
    found = recording(name)
    return alarms(judge(packets.read(found.capture), found.keys if keys else None))


def problems(findings):
    methods = ("fs", "kerberos", "munge", "scitokens", "token", "password", "ssl")
    return [(key, value["problem"]) for each in findings for key, value in each.evidence.items() if key in methods]


@pytest.mark.parametrize("keys", [True, False])
def test_each_bad_certificate_is_told_apart_and_gets_ssl_advice(keys):
    findings = recorded("bad-certificates.stock", keys)
    assert [problem for _, problem in problems(findings)] == [
        "server-certificate-expired",
        "server-certificate-untrusted",
        "wrong-name",
        "client-certificate-rejected",
        "no-client-certificate",
    ]
    for finding in findings:
        assert "AUTH_SSL_" in finding.advice and "token" not in finding.advice and "ALLOW_" not in finding.advice


@pytest.mark.parametrize("keys", [True, False])
def test_each_method_gets_its_own_diagnosis(keys):
    assert problems(recorded("bad-credentials.stock", keys)) == [
        ("fs", "remote"),
        ("kerberos", "missing"),
        ("munge", "missing"),
        ("scitokens", "rejected"),
        ("token", "rejected"),
        ("token", "scope"),
        ("password", "mismatch"),
    ]


def test_a_client_with_no_identity_is_not_sent_to_the_allow_lists():
    findings = recorded("anonymous-certificates.stock")
    assert problems(findings) == [("ssl", "unmapped"), ("ssl", "no-client-certificate")]
    assert not any("ALLOW_" in finding.advice for finding in findings)


def test_a_client_that_has_nothing_set_up_is_told_of_tokens_first():
    assert problems(recorded("no-token.stock")) == [("token", "none"), ("ssl", "server-certificate-untrusted")]


def test_token_evidence_is_for_people():
    shown = str(evidence(only(authenticating(token(exp=START - 60)))))
    assert "expires 2023-11-14 22:12:20 UTC" in shown and "problem" not in shown
    assert "problem" not in str(evidence(only(authenticating(""))))


def negotiating(at, sends=False):
    offer = text(Command=416, UseSession="YES", Sid="ap:1:2:3", ResumeResponse=True, Subsystem="NEGOTIATOR")
    turns = [(C, message(60010, offer)), (S, message(text(ReturnCode="AUTHORIZED")))]
    return talk(CM, AP, *turns, *[(C, message(text(Owner="alice")))] * sends, at=at, port=40000 + at).close(C)


def test_only_hang_ups_in_a_row_are_distrust():
    assert judge(until(5, negotiating(1))) == []
    assert judge(until(15, negotiating(1), negotiating(5, sends=True), negotiating(10))) == []
    finding = only(until(15, negotiating(1), negotiating(5)))
    assert (finding.name, finding.count) == ("permission-denied", 2) and "ALLOW_CLIENT" in finding.advice


def test_a_hang_up_is_a_policy_mismatch_only_as_far_as_the_offer_allows():
    def hang_up(command, encryption):
        return judge(talk(EP, CM, greeting(command, Encryption=encryption)).close(S).frames)

    assert "policy-mismatch" not in names(hang_up(0, "PREFERRED"))
    assert "did not know the command" not in hang_up(0, "REQUIRED")[0].summary
    assert "did not know the command" in hang_up(421, "REQUIRED")[0].summary
