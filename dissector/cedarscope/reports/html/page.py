"""Fills in the templates. All text passes through `_plain` and Jinja's escaping, so the wire can add no markup."""

from base64 import b64encode
from functools import partial
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cedarscope import __version__
from cedarscope.findings.finding import Finding
from cedarscope.findings.words import counted, some
from cedarscope.logs.quotes import Quotes
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.records.clipping import clipped
from cedarscope.records.frames import frame_in_file
from cedarscope.reports import text, words
from cedarscope.reports.html import history, timeline
from cedarscope.reports.html.comings import comings_of
from cedarscope.reports.html.details import DetailKeeper
from cedarscope.reports.html.ladder import Ladder, ladder_of
from cedarscope.reports.html.load import loads_of
from cedarscope.reports.html.outcomes import outcomes_of
from cedarscope.reports.html.progress import Chart, chart_of, is_troubled
from cedarscope.reports.html.slowest import DELAYS
from cedarscope.reports.overview import NOTHING_OMITTED, Omitted, extent, overview_of
from cedarscope.reports.overview_tables import tables_of
from cedarscope.zone import Zone

MAX_FINDINGS = 50
_MAX_CHARTS = 3  # of one finding
_PACKAGE = "cedarscope.reports.html"


class Card(NamedTuple):
    finding: Finding
    hosts: list[str]
    ladder: Ladder
    charts: list[Chart]
    histories: list[history.History]
    quotes: Quotes


def render(
    analysis: Analysis, details: DetailKeeper, title: str, zone: Zone, omitted: Omitted = NOTHING_OMITTED
) -> str:
    """`details` must have been among the analysis's observers."""
    overview = overview_of(analysis, omitted)
    findings = analysis.findings[:MAX_FINDINGS]
    style = (files(_PACKAGE) / "templates" / "page.css").read_text(encoding="utf-8")
    return (
        _environment(zone)
        .get_template("page.html")
        .render(
            title=title,
            version=__version__,
            style=Markup(style),
            style_hash=Markup(b64encode(sha256(style.encode()).digest()).decode()),
            overview=overview,
            extent=extent(analysis, zone),
            zone_names=zone.names(analysis.capture.first, analysis.capture.last),
            inferred_note=words.INFERRED_NOTE,
            directory=analysis.pool.directory,
            cards=[_card(finding, analysis, details) for finding in findings],
            more_findings=len(analysis.findings) - len(findings),
            timeline=timeline.timeline_of(analysis, findings, details.activity, zone),
            lane_height=timeline.LANE_HEIGHT,
            census=history.census(analysis.pool),
            histories=history.histories_of(details.ads),
            jobs=outcomes_of(details.lives.jobs()),
            transfers=details.transfers,
            slowest=details.transfers.rows(analysis.pool.directory),
            delays=DELAYS,
            loads=loads_of(analysis, details.activity),
            comings=comings_of(analysis, zone),
            tables=tables_of(overview),
        )
    )


def _card(finding: Finding, analysis: Analysis, details: DetailKeeper) -> Card:
    directory = analysis.pool.directory
    # A transfer of which the capture shows only the command has no progress to draw.
    troubled = [transfer for transfer in finding.transfers if transfer.progress and is_troubled(transfer)]
    return Card(
        finding,
        list(dict.fromkeys(party.host() for party in finding.parties)),
        ladder_of(finding, details.transcripts.all, directory),
        [chart_of(transfer, directory, analysis.capture.last) for transfer in troubled[:_MAX_CHARTS]],
        history.histories_in(finding, details.ads),
        analysis.quotes.get(finding.id, Quotes([], [])),
    )


def _environment(zone: Zone) -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        finalize=_plain,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        byte_size=text.byte_size,
        clipped=clipped,
        clock=zone.clock,
        consequences=words.consequences,
        counted=counted,
        evidence=words.evidence,
        frame_in_file=frame_in_file,
        share=words.share,
        some=some,
        thousands="{:,}".format,
        when=partial(words.when, zone=zone),
        zone_name=zone.name,
    )
    return environment


def _plain(value: object) -> object:
    """Spells out controls and direction marks, which a browser would act on as a terminal does."""
    return text.safe(value) if type(value) is str else value
