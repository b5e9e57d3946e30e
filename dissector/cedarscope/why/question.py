"""One question: the observer that it needs while the capture is read, and then its answer."""

from cedarscope.logs.pool_logs import Logs
from cedarscope.logs.quotes import Quotes
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.why.answer import Answer, Story
from cedarscope.why.job_answer import job_answer
from cedarscope.why.job_watch import JobWatch
from cedarscope.why.machine_answer import machine_answer
from cedarscope.why.machine_watch import MachineWatch
from cedarscope.why.subject import JobSubject, parse_subject
from cedarscope.zone import Zone


class Question:
    def __init__(self, text: str) -> None:
        subject = parse_subject(text)
        self.observer = JobWatch(subject) if isinstance(subject, JobSubject) else MachineWatch(subject)

    def answer(self, analysis: Analysis, zone: Zone, logs: Logs | None = None) -> Answer:
        """`observer` must have been among the analysis's observers."""
        if isinstance(self.observer, JobWatch):
            answer = job_answer(self.observer, analysis, zone)
        else:
            answer = machine_answer(self.observer, analysis, zone)
        if logs is None:
            return answer
        stories = [story._replace(logged=_logged(story, logs)) for story in answer.stories]
        return answer._replace(stories=stories, quotes=logs.about_each(answer.findings()))


def _logged(story: Story, logs: Logs) -> Quotes:
    found = [logs.lines(s.party, s.party.daemon, s.first, s.last, s.job, peers=s.peers) for s in story.log_spans]
    lines = sorted(dict.fromkeys(line for quotes in found for line in quotes.lines), key=lambda line: line.time)
    return Quotes(lines, list(dict.fromkeys(note for quotes in found for note in quotes.notes)))
