import doctest

from support.recordings import PCAPS


def test_the_tutorial_prints_what_it_shows(monkeypatch):
    monkeypatch.chdir(PCAPS.parent)
    results = doctest.testfile("docs/scapy.md", module_relative=False, optionflags=doctest.ELLIPSIS, encoding="utf-8")
    assert results.attempted and not results.failed
