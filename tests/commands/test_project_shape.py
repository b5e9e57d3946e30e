import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cedarscope.cli.tapping import LATE_IMPORTS

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "dissector/cedarscope"
STAGES = ["capture", "streams", "wire", "protocol", "records", "pool", "findings", "logs", "pipeline"]
COMPILED = [path for stage in [*STAGES, "export", "reports"] for path in (PACKAGE / stage).rglob("*.py")]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def imported(package):
    text = "".join(path.read_text() for path in (PACKAGE / package).rglob("*.py"))
    return set(re.findall(r"^\s*(?:from|import) cedarscope\.(\w+)", text, re.MULTILINE))


@pytest.mark.parametrize("stage", STAGES)
def test_imports_go_one_way(stage):
    assert imported(stage) <= {"errors", "zone", *STAGES[: STAGES.index(stage) + 1]}


def test_the_reports_know_nothing_of_the_answers_that_use_them():
    assert "why" not in imported("reports")


def test_what_the_stages_import_late_is_loaded_before_root_is_given_up():
    live_stages = STAGES[: STAGES.index("findings") + 1]
    text = "".join(path.read_text() for stage in live_stages for path in (PACKAGE / stage).rglob("*.py"))
    late = set(re.findall(r"^ +(?:from (?=\S+ import )|import )([\w.]+)", text, re.MULTILINE))
    assert "dpkt" in late and late <= set(LATE_IMPORTS.split())


def test_nothing_imports_the_command():
    assert [path.name for path in PACKAGE.iterdir() if path.is_dir() and "cli" in imported(path.name)] == ["cli"]


def test_analyze_loads_no_heavy_library():
    code = "import sys; from cedarscope.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    capture = ROOT / "pcaps/23.9/healthy.stock/capture.pcap.gz"
    loaded = subprocess.run([sys.executable, "-c", code, "analyze", capture], capture_output=True, text=True).stderr
    assert "cedarscope.findings.rules.partial_get" in loaded.split()
    assert not {"scapy", "rich", "jinja2", "dpkt", "dask", "cryptography"} & set(loaded.split())


def test_the_librarys_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)[1], {})
    assert "error partial-get" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_no_compiled_generator_pauses_while_it_handles_an_exception():
    """Compiled, it would leave that exception, and all that its traceback holds, with whoever resumed it."""
    nodes = [(path.name, node) for path in COMPILED for node in ast.walk(ast.parse(path.read_text()))]
    handlers = [(name, node) for name, node in nodes if isinstance(node, ast.ExceptHandler)]
    pauses = (ast.Yield, ast.YieldFrom)
    assert [(name, at.lineno) for name, node in handlers for at in ast.walk(node) if isinstance(at, pauses)] == []


def test_no_compiled_class_has_a_final_attribute():
    """mypyc 2.5 frees the wrong object when `a if b and not c().final else d` is cut short at `b`."""
    assert [path.name for path in COMPILED if re.search(r"self\.\w+: Final", path.read_text())] == []


def test_no_compiled_class_is_marked_acyclic():
    """mypyc 2.5 gives such a class no header for the garbage collector, and yet uses one to free a deep nest."""
    assert [path.name for path in COMPILED if "acyclic=True" in path.read_text()] == []
