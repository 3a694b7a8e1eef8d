"""The examples in the manual run, and its links lead somewhere."""

import re
import shlex

import pytest

from docs.generate_settings import reference
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(bash|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(nb, spark, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("data_samples", "conf"):
        (tmp_path / name).symlink_to(ROOT / name)
    names = {"spark": spark}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":  # the JVM has a working folder of its own
            exec(re.sub(r'"(?=out/|data_samples/)', f'"{tmp_path}/', code), names)
        else:
            for line in code.replace("\\\n", " ").splitlines():
                program, *argv = shlex.split(line, comments=True)
                assert program == "spark-nb"
                nb.ok(*argv)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_reference_of_settings_is_current():
    assert (ROOT / "docs" / "settings.md").read_text() == reference(), "run: make docs"
