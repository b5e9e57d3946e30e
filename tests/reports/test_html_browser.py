"""The page as headless Chromium shows it."""

import pytest

from support.browser import chromium, opened
from support.built_pools import MARKUP, cut_input, large_pool, lost_sleeper
from support.command import run
from support.packets import START, merge, write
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

    def make(source):
        capture = recording(source).capture if isinstance(source, str) else write(tmp_path / "built.pcap", source)
        assert run("analyze", capture, "--html", tmp_path / "report.html").status == 0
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
        assert page.locator(".stall-label").text_content() == "no data for 39.9 s"
        share = page.locator(".stall").bounding_box()["width"] / page.locator(".curve").bounding_box()["width"]
        assert share == pytest.approx(39.9 / 43.6, abs=0.02)


def test_an_ads_history_is_shown_as_differences(browser, report):
    with opened(browser, report("hibernate-overwritten.clear")) as page:
        steps = page.locator("#finding-1 .history > li")
        assert steps.count() == 3
        row = steps.nth(1).locator("tr", has_text="HibernationState")
        assert (row.locator("del").inner_text(), row.locator("ins").inner_text()) == ('"S5"', '"NONE"')
        assert "INVALIDATE_STARTD_ADS" in steps.nth(2).inner_text()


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


@pytest.mark.parametrize("name", ["write-failure.clear", "hibernate-overwritten.clear", "auth-failure.stock"])
def test_fits_a_phone(browser, report, name):
    with opened(browser, report(name), width=360) as page:
        page.evaluate(OPEN_ALL)
        assert page.evaluate(OVERFLOW) == 0


def test_stays_small_at_ten_thousand_slots(browser, report):
    sleepers = [lost_sleeper(f"10.2.0.{number}", f"gpu{number}", START + 200) for number in range(1, 101)]
    path = report(merge(large_pool(hosts=500, slots_each=20), *sleepers))
    assert path.stat().st_size < 200_000
    with opened(browser, path) as page:
        assert page.locator(".census b").all_inner_texts() == ["8,000", "2,000"]
        assert page.locator(".lane .host").count() <= 13
        assert page.locator(".lane", has_text="other hosts").locator(".mark").count() == 1
        assert page.locator("*").count() < 4000
