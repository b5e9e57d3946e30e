"""Jobs that exit normally and whose output never comes back."""

from typing import Final

from cedarscope.findings.docket import draft_on
from cedarscope.findings.finding import INFERRED, NOTE, OBSERVED, WARNING, Finding
from cedarscope.findings.rules import SETTLE, Rules, closing, is_two_way
from cedarscope.findings.words import counted, sentence
from cedarscope.pool.activation import DUMPED_CORE, EXITED, Activation
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import PAYLOAD, Connection
from cedarscope.protocol.sandbox import COMPLETE, INPUT, OUTPUT, Transfer
from cedarscope.streams.flow import NOBODY
from cedarscope.wire.classad import Ad

_AFTER_A_GOOD_JOB: Final = ("DEACTIVATE_CLAIM_FORCIBLY", "DEACTIVATE_CLAIM_JOB_DONE")
_NO_FILE: Final = ("", "/dev/null", "NUL")


class Output(Rules):
    def activation_ended(self, activation: Activation) -> None:
        if activation.transfers:
            self.court.put_off(activation.ended + SETTLE, lambda: self._judge(activation))

    def _judge(self, activation: Activation) -> None:
        control, last = activation.connection, activation.transfers[-1]
        if control is None or not activation.ended or not is_two_way(control):
            return
        if last.direction == OUTPUT:
            self._check_read(activation, control, last)
        elif (last.outcome == COMPLETE or activation.executing) and not self.is_blind(
            control.client, control.server, last.started
        ):
            self._check_sent(activation, control)

    def _check_sent(self, activation: Activation, control: Connection) -> None:
        if control.stage != PAYLOAD or any(transfer.direction != INPUT for transfer in activation.transfers):
            return
        starter, shadow = f"the starter on {self.host(control.server)}", self.who(control, CLIENT)
        if activation.exit_reason in (EXITED, DUMPED_CORE) and activation.executing:
            if activation.stopped_by or activation.error or not _owes_output(activation.ad, activation.exit_code):
                return
            summary = (
                f"{_exit(activation)}, but its output was never sent: {starter} fetched the input, ran the job and "
                f"reported the exit to {shadow} without ever opening an output transfer."
            )
            self._file(_draft(activation, control, OBSERVED, summary), "never-sent", control.server)
        elif control.sealed and not activation.exited and activation.stopped_by in _AFTER_A_GOOD_JOB:
            summary = (
                f"{sentence(starter)} fetched a job's input from {shadow}, and the job ended with no output transfer. "
                "That is normal if it was removed or evicted; with keys, its exit would tell."
            )
            finding = _draft(activation, control, INFERRED, summary)
            finding.severity = NOTE
            self._file(finding, "never-sent", control.server)

    def _check_read(self, activation: Activation, control: Connection, transfer: Transfer) -> None:
        """With no acks (before 6.7.20), the only sign that the shadow read the output is that it closed first."""
        if transfer.has_acks or transfer.outcome != COMPLETE or not activation.exit_acknowledged:
            return
        connection = transfer.connection
        shadow, starter = connection.end(SERVER), connection.end(CLIENT)
        was_reset = connection.reset_by() == SERVER and not shadow.fin
        closed_at = shadow.last_packet if was_reset else shadow.fin
        # Where the starter has the last word, it is acknowledging a FIN that the capture missed.
        if 0 < closed_at <= activation.exit_acknowledged or (
            not closed_at and starter.last_packet > shadow.last_packet
        ):
            return
        how = "reset the transfer with the data unread" if was_reset else "had not closed the transfer by then"
        summary = (
            f"{_exit(activation)}, but its output was {'' if was_reset else 'probably '}never read: "
            f"{self.who(connection, CLIENT)} sent all {counted(transfer.delivered(), 'byte')} and TCP acknowledged "
            f"them, yet {self.who(connection, SERVER)} served the job's exit first, and {how}."
        )
        finding = _draft(activation, control, OBSERVED if was_reset else INFERRED, summary)
        if not was_reset:
            finding.severity = WARNING
        if connection.closed_by() != NOBODY:
            finding.frames.append(closing(connection)[1])
        finding.connections.append(connection)
        finding.advice = (
            "This version does not acknowledge transfers, so a slow shadow can exit before it reads one. "
            f"Lower the load on {self.host(control.client)}, or upgrade to 6.8 or later."
        )
        self._file(finding, "never-read", control.client)

    def _file(self, finding: Finding, cause: str, culprit: str) -> None:
        finding.evidence["cause"] = cause
        self.docket.file(finding, f"{cause} {culprit}")


def _draft(activation: Activation, control: Connection, certainty: str, summary: str) -> Finding:
    time, frame = (activation.exited, activation.exit_frame) if activation.exited else closing(control)
    finding = draft_on(control, "missing-output", certainty, summary, time, frame)
    finding.transfers = activation.transfers[-1:]
    finding.evidence = {"job": activation.job, "exit_code": activation.exit_code}
    return finding


def _exit(activation: Activation) -> str:
    job = f"Job {activation.job}" if activation.job else "A job"
    return f"{job} exited" + ("" if activation.exit_code is None else f" with code {activation.exit_code}")


def _owes_output(job: Ad | None, exit_code: int | None) -> bool:
    if job is None:
        return True
    if job.string("ShouldTransferFiles") == "NO" or job.integer("SuccessExitCode") not in (None, exit_code):
        return False
    if job.string("WhenToTransferOutput") == "ON_SUCCESS" and exit_code != 0:
        return False
    return bool(job.string("TransferOutput")) or any(
        job.string(name) not in _NO_FILE
        and not job.boolean(f"Stream{name}")
        and job.boolean(f"Transfer{name}") is not False
        for name in ("Out", "Err")
    )
