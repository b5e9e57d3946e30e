"""The page as headless Chromium shows it."""

import re

import pytest

from cedarscope import api
from support.browser import chromium, opened
from support.built_pools import COLLECTOR, MARKUP, cut_input, large_pool, lost_sleeper
from support.cedar import message
from support.command import run
from support.packets import START, Conversation, merge, write
from support.recordings import recording

OPEN_ALL = "document.querySelectorAll('details').forEach(details => details.open = true)"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def report(tmp_path):
    """Makes the report of a recording, given by name, or of some frames."""

    def make(source, keys=False):
        capture = recording(source).capture if isinstance(source, str) else write(tmp_path / "built.pcap", source)
        words = ["--keys", recording(source).keys] if keys else []
        assert run("analyze", capture, *words, "--html", tmp_path / "report.html").status == 0
        return tmp_path / "report.html"

    return make


def test_a_cut_transfer_has_its_chart_ladder_and_lanes(browser, report):
    with opened(browser, report("partial-get.clear")) as page:
        assert page.locator("#finding-1 .advice").bounding_box()["y"] < 500
        assert page.locator(".end-label").text_content() == "cut by ap.pool.example"
        assert "of 4,296,162,111 bytes" in page.locator(".files").inner_text()
        assert page.locator("#finding-1 .heads b").all_inner_texts() == ["starter", "shadow"]
        assert "TCP close" in page.locator("#finding-1 .cited .leftward").inner_text()
        assert sorted(page.locator(".lane .host b").all_inner_texts()) == [
            f"{host}.pool.example" for host in ("ap", "cm", "ep1")
        ]
        page.locator(".mark.error circle").last.click(force=True)
        assert page.url.endswith("#finding-1")


def test_a_stall_is_marked_for_as_long_as_it_lasted(browser, report):
    with opened(browser, report("stalled-transfer.stock")) as page:
        assert page.locator(".stall-label").text_content() == "no data for 40 s"
        share = page.locator(".stall").bounding_box()["width"] / page.locator(".curve").bounding_box()["width"]
        assert share == pytest.approx(39.9 / 43.6, abs=0.02)


def test_an_ads_history_is_shown_as_differences(browser, report):
    with opened(browser, report("hibernate-overwritten.clear")) as page:
        steps = page.locator("#finding-1 .history > li")
        assert steps.count() == 3
        row = steps.nth(1).locator("tr", has_text="HibernationState")
        assert (row.locator("del").inner_text(), row.locator("ins").inner_text()) == ('"S5"', '"NONE"')
        assert "INVALIDATE_STARTD_ADS" in steps.nth(2).inner_text()


def cells(page, table):
    return [row.locator("td").all_inner_texts() for row in page.locator(f"{table} tbody tr").all()]


def test_jobs_are_counted_by_outcome_with_the_reason(browser, report):
    found = recording("25.14/marked-secrets.stock")
    jobs = api.jobs(found.capture, found.keys)
    with opened(browser, report(found.name, keys=True)) as page:
        rows = {row[0].strip(): row for row in cells(page, ".outcomes")}
        held = sum(job.outcome == "held" for job in jobs)
        assert (rows["held"][1], rows["exited with code 0"][3]) == (str(held), "1.0, 9.0")
        assert "submitted on hold" in rows["held"][2]
        bar, share = page.locator("#jobs .shares").bounding_box(), page.locator("#jobs rect.error").bounding_box()
        assert share["width"] / bar["width"] == pytest.approx(held / len(jobs), abs=0.01)
        assert "ep1.pool.example" in page.locator(".pair").inner_text()


def test_the_slowest_transfers_come_first(browser, report):
    found = recording("healthy-many-jobs.stock")
    transfers = sorted(api.transfers(found.capture, found.keys), key=lambda each: each.started - each.ended)
    with opened(browser, report(found.name, keys=True)) as page:
        assert f"{len(transfers)} transfers" in page.locator("#transfers p").first.inner_text()
        shown = [row[1].split(" (")[0] for row in cells(page, ".slowest")]
        assert shown == [f"{each.direction} of {each.job}" for each in transfers[:10]]


@pytest.mark.parametrize("keys", [True, False])
@pytest.mark.parametrize(
    ("name", "machine", "words", "faults"),
    [
        ("power-loss.stock", "ep2", "fell silent at", 1),
        ("startd-crash-loop.stock", "ep1", "restarted with no goodbye", 3),
        ("collector-refills.stock", "ep1", "the collector's restart", 0),
        ("healthy.stock", "ep1", "left at", 0),
    ],
)
def test_machines_that_came_and_went(browser, report, name, machine, words, faults, keys):
    with opened(browser, report(name, keys)) as page:
        assert words in page.locator("#machines .lane", has_text=machine).inner_text()
        assert page.locator("#machines rect.error").count() == faults


def test_a_steady_pool_has_no_machine_that_came_or_went(browser, report):
    with opened(browser, report("25.14/healthy-defaults-cm.stock", keys=True)) as page:
        assert page.locator("#machines").count() == 0
        assert "collector on cm.pool.example" in page.locator("#load").inner_text()


def test_a_slow_answer_stands_where_it_was_asked_for(browser, report):
    def query(second):
        talk = Conversation(("192.0.2.50", 40000 + second), COLLECTOR).wait(second).connect()
        talk.send(0, message(5, {"Requirements": True})).wait(2 if second == 75 else 0.01)
        return talk.send(1, message(0)).close().frames

    with opened(browser, report(merge(*map(query, range(101))))) as page:
        assert re.search(r"101 requests; .* and 2\.0 s at most", page.locator(".load p").inner_text())
        bars = re.findall(r"M([\d.]+) 100v-([\d.]+)", page.locator(".load .peaks").last.get_attribute("d"))
        (tall,) = [float(left) for left, height in bars if float(height) > 50]
        assert tall == pytest.approx(75, abs=2)


def test_later_findings_open_onto_their_ladders_and_print_open(browser, report):
    with opened(browser, report(merge(lost_sleeper("192.0.2.12", "ep2"), cut_input("input", START + 20)))) as page:
        ladder, toggle = page.locator("#finding-2 .ladder"), page.locator("#finding-2 summary").last
        shown = "element => element.checkVisibility()"
        assert not ladder.evaluate(shown)
        toggle.click()
        assert ladder.evaluate(shown)
        toggle.click()
        page.emulate_media(media="print")
        assert ladder.evaluate(shown)


def test_markup_from_the_wire_stays_text(browser, report):
    frames = merge(lost_sleeper("192.0.2.11", f"host{MARKUP}", Note=f"ad{MARKUP}"), cut_input(f"file{MARKUP}"))
    with opened(browser, report(frames), width=360) as page:
        page.evaluate(OPEN_ALL)
        assert page.locator("script, img, iframe, link, [onerror], [src]").count() == 0
        assert page.locator("style").count() == 1
        for where, start in ((".files", "file"), (".lane .host", "host"), (".differences ins", '"ad')):
            assert any(f"{start}</style><script>" in text for text in page.locator(where).all_inner_texts())
        text = page.locator("body").inner_text()
        assert "\\u202e" in text and "\u202e" not in text and "\x1b" not in text
        assert page.evaluate(OVERFLOW) == 0


def test_the_policy_would_stop_a_script(browser, report):
    path = report("healthy.stock")
    path.write_text(path.read_text().replace("<main>", "<main><script>document.title = 'ran'</script>"))
    page = browser.new_page(offline=True)
    page.goto(path.as_uri())
    assert page.locator("script").count() == 1
    assert page.title().endswith("cedarscope report")
    page.close()


@pytest.mark.parametrize(
    ("scheme", "media", "dark"), [("light", "screen", 0), ("dark", "screen", 1), ("dark", "print", 0)]
)
def test_follows_the_readers_theme_except_on_paper(browser, report, scheme, media, dark):
    with opened(browser, report("healthy.stock"), color_scheme=scheme) as page:
        page.emulate_media(media=media)
        red = "name => +getComputedStyle(document.body)[name].match(/\\d+/)[0]"
        ink, paper = page.evaluate(red, "color"), page.evaluate(red, "backgroundColor")
        assert (ink - paper if dark else paper - ink) > 180


@pytest.mark.parametrize(
    "name", ["write-failure.clear", "healthy.raw", "hibernate-overwritten.clear", "auth-failure.stock"]
)
def test_fits_a_phone(browser, report, name):
    with opened(browser, report(name), width=360) as page:
        page.evaluate(OPEN_ALL)
        assert page.evaluate(OVERFLOW) == 0


def test_stays_small_at_ten_thousand_slots(browser, report):
    sleepers = [lost_sleeper(f"10.2.0.{number}", f"gpu{number}", START + 200) for number in range(1, 101)]
    path = report(merge(large_pool(hosts=500, slots_each=20), *sleepers))
    assert path.stat().st_size < 200_000
    with opened(browser, path) as page:
        assert page.locator("#ads .census b").all_inner_texts() == ["8,000", "2,000"]
        assert page.locator(".lane .host").count() <= 13
        assert page.locator(".lane", has_text="other hosts").locator(".mark").count() == 1
        assert page.locator("*").count() < 4000
