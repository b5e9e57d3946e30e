"""An analysis as text for a terminal: the verdict, the findings, then the overview."""

from cedarscope.findings.finding import Finding
from cedarscope.findings.occurrence import ERROR, INFERRED, NETWORK, NOTE, WARNING
from cedarscope.findings.words import counted, some
from cedarscope.logs.quotes import Quotes
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.reports.overview import NOTHING_OMITTED, Omitted, extent, overview_of
from cedarscope.reports.overview_tables import Table, tables_of
from cedarscope.reports.paragraphs import INDENT, hanging, labelled, section, width, wrapped
from cedarscope.reports.text import paint, safe, table
from cedarscope.reports.words import INFERRED_NOTE, consequences, evidence, when
from cedarscope.zone import Zone

MAX_FINDINGS = 50
_COLOURS = {ERROR: "red", WARNING: "yellow", NOTE: "cyan", "healthy": "green", "empty": "yellow"}


def summary_lines(analysis: Analysis, zone: Zone, omitted: Omitted = NOTHING_OMITTED) -> list[str]:
    overview = overview_of(analysis, omitted)
    lines = [paint(line, "bold", _COLOURS[overview.level]) for line in wrapped(overview.verdict)]
    for finding in analysis.findings[:MAX_FINDINGS]:
        lines += ["", *finding_lines(finding, zone, analysis.quotes.get(finding.id))]
    if (more := len(analysis.findings) - MAX_FINDINGS) > 0:
        lines += [
            "",
            *wrapped(f"... and {counted(more, 'more finding')}. Narrow with --host, or list all with --json."),
        ]
    lines += section("Capture", [extent(analysis, zone), *overview.unread])
    for part in tables_of(overview):
        lines += ["", paint(part.title, "bold"), *_table_lines(part)]
        lines += [paint(line, "dim") for line in wrapped(part.note, INDENT)]
    if overview.unseen:
        lines += section("Where to capture" if overview.level == "empty" else "Not seen from here", overview.unseen)
        lines.append(2 * INDENT + overview.capture_command)  # never wrapped, so that it can be copied
    return lines


def finding_lines(finding: Finding, zone: Zone, quotes: Quotes | None = None) -> list[str]:
    label = paint(f"{finding.severity.upper()} {finding.name}", "bold", _COLOURS[finding.severity])
    lines = [f"{label}  {paint(when(finding, zone), 'dim')}", *wrapped(finding.summary, INDENT)]
    if finding.certainty == INFERRED:
        lines += labelled("Inferred", INFERRED_NOTE)
    facts = [f"{name}: {value}" for name, value in evidence(finding)]
    if finding.frames:
        facts.append(f"frame{'s' * (len(finding.frames) > 1)}: {some([str(frame) for frame in finding.frames])}")
    lines += labelled("Evidence", "; ".join(facts))
    if quotes is None or not quotes.lines:
        lines += labelled("Log line", finding.log_line)
    lines += [] if quotes is None else quote_lines(quotes)
    lines += labelled("Next step", finding.advice)
    if finding.fix_by == NETWORK:
        proof = f"cedarscope export CAPTURE --headers --finding {finding.name} -o proof.pcapng"
        lines += labelled("Proof", f"For the network team, the real packets with no payload: {proof}")
    return lines + labelled("It led to", "; ".join(consequences(finding)))


def quote_lines(quotes: Quotes) -> list[str]:
    lines: list[str] = []
    for source, logged in quotes.by_file():
        lines += labelled("Logged", f"in {source}")
        for line in logged:
            repeats = f" (and {line.repeats:,} like it)" if line.repeats else ""
            lines += hanging(2 * INDENT, 3 * len(INDENT), line.text + repeats)
    return lines + labelled("Logs", " ".join(quotes.notes))


def _table_lines(part: Table) -> list[str]:
    """The last column wraps within itself."""
    header, *rows = table(part.header, part.rows, INDENT)
    lines = [header]
    for line, cells in zip(rows, part.rows, strict=True):
        start = line.removesuffix(safe(cells[-1]))
        lines += [line] if len(line) <= width() or part.header[-1][0] == ">" else hanging(start, len(start), cells[-1])
    return lines
