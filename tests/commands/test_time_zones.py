from datetime import UTC, datetime

import pytest

from cedarscope.cli.moment import Moment
from cedarscope.zone import Zone
from support.command import run, run_on
from support.recordings import recording

BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
KOLKATA = "IST-5:30"
FAULT = recording("partial-get.stock")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def times(*words):
    return [row["time"] for row in run_on(FAULT, "messages", "--json", *words).rows()]


@pytest.mark.parametrize(
    "words",
    [["analyze"], ["messages"], ["jobs"], ["jobs", "--job", "1"], ["transfers"], ["ads", "--history", "slot1@ep1"]],
)
def test_text_is_in_the_readers_zone_and_json_is_not(set_zone, words):
    text, as_json = run_on(FAULT, *words).out, run_on(FAULT, *words, "--json").out
    set_zone(KOLKATA)
    local = run_on(FAULT, *words).out
    assert "IST" in local
    assert "UTC" not in local
    assert ("13:18:" in local, "07:48:" in local, "07:48:" in text) == (True, False, True)
    assert run_on(FAULT, *words, "--utc").out == text
    assert run_on(FAULT, *words, "--json").out == as_json


def test_the_page_is_in_the_readers_zone(set_zone, tmp_path):
    set_zone(KOLKATA)
    run_on(FAULT, "analyze", "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "Times are IST" in page
    assert "<time>13:18:" in page
    assert "<time>07:" not in page


@pytest.mark.parametrize(
    "text",
    [
        "01/02/27 13:18:20",
        "01/02/27 13:18:20.000 ",
        "01/02/2027 13:18:20",
        "1/2 13:18:20",
        "2027-01-02 13:18:20",
        "13:18:20",
        "13:18:20 IST",
        "07:48:20 UTC",
        "07:48:20Z",
        "2027-01-02T08:48:20+01:00",
        "1798876100",
        "1798876100.000",
        "(1798876100)",
    ],
)
def test_each_way_to_write_a_time(set_zone, text):
    set_zone(KOLKATA)
    assert Moment(text).at(utc("2027-01-02 07:48:00"), Zone()) == utc("2027-01-02 07:48:20")


def test_a_bare_time_follows_the_zone_shown(set_zone):
    wanted = [time for time in times() if time[11:19] == "07:48:22"]
    assert wanted
    set_zone(KOLKATA)
    assert times("--since", "01/02/27 13:18:22", "--until", "01/02/27 13:18:22") == wanted
    assert times("--utc", "--since", "07:48:22", "--until", "07:48:23") == wanted


@pytest.mark.parametrize(
    ("text", "start", "meant"),
    [
        ("10/31/27 02:30:00", "2027-10-31 00:20", "2027-10-31 00:30"),
        ("10/31/27 02:30:00", "2027-10-31 01:20", "2027-10-31 01:30"),
        ("02:30:00", "2027-10-31 01:20", "2027-10-31 01:30"),
        ("02:30:00 CET", "2027-10-31 00:20", "2027-10-31 01:30"),
        ("12:00", "2027-03-27 22:00", "2027-03-28 10:00"),
        ("01/01 00:10:00", "2026-12-31 22:50", "2026-12-31 23:10"),
    ],
)
def test_times_around_a_change_of_the_clocks_or_the_year(set_zone, text, start, meant):
    set_zone(BERLIN)
    assert Moment(text).at(utc(start), Zone()) == utc(meant)


def test_a_span_over_a_change_of_the_clocks_names_both_zones(set_zone):
    set_zone(BERLIN)
    assert Zone().span(utc("2027-10-31 00:50"), utc("2027-10-31 01:10")) == "02:50:00 CEST to 02:10:00 CET"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--since", "09:00"], "09:00:00 UTC is after the capture, which runs from 2027-01-02 07:4"),
        (["--until", "07:00"], "07:00:00 UTC is before the capture, which starts at 2027-01-02 07:4"),
        (["--since", "+5", "--until", "+1"], "is after --until"),
    ],
)
def test_a_span_outside_the_capture_says_so(words, said):
    assert said in " ".join(run_on(FAULT, "analyze", *words).out.split())
    assert said in run_on(FAULT, "messages", *words).err


@pytest.mark.parametrize("text", ["13/45/27 07:00:00", "07:00:00 PST", "0001-01-01T00:00:00", "", "+" + "9" * 400])
def test_what_is_no_time_is_refused(text):
    result = run("messages", FAULT.capture, "--since", text)
    assert (result.status, "is not a time" in result.err) == (2, True)
