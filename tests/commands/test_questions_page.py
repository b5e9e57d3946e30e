from questions_page import PAGE, refreshed


def test_each_command_prints_what_the_page_shows(tmp_path):
    text = PAGE.read_text(encoding="utf-8")
    assert text.count("\n    $ cedarscope ") == text.count("\n## ") > 0
    assert refreshed(text, tmp_path) == text, "run python tests/commands/questions_page.py"
