"""The manual's commands work, and its links and paths lead somewhere."""

import itertools
import os
import re
import shlex
import subprocess

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def over(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def assert_printed(shown, printed):
    """Each line shown is a whole line printed, in order. Spacing is free, and `...` stands for any text."""
    rest = (" ".join(line.split()) for line in printed.splitlines())
    for line in shown.splitlines():
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
        assert pattern in ("", ".*") or any(re.fullmatch(pattern, each) for each in rest), f"no {line!r} in\n{printed}"


@over([page for page in PAGES if blocks(page, "sh")])
def test_shell_blocks_run(page, build, tmp_path):
    script = "".join(blocks(page, "sh"))
    checkout = tmp_path / "checkout"
    (checkout / "build").mkdir(parents=True)
    for entry in ROOT.iterdir():
        if entry.name != "build":
            (checkout / entry.name).symlink_to(entry)
    for name in ("bin", "lib", "include", "share", "cores", "tests", "examples"):
        (checkout / "build" / name).symlink_to(build / name)
    environment = os.environ | {"PATH": f"{build / 'bin'}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-e", "-c", f"exec 2>&1\n{script}"],
        cwd=checkout,
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout
    assert_printed("".join(blocks(page, "output")), done.stdout)


@pytest.fixture(scope="module")
def make_targets():
    database = subprocess.run(["make", "-pq", "clean"], cwd=ROOT, capture_output=True, text=True).stdout
    return set(re.findall(r"^([\w/.-]+):(?!=)", database, re.MULTILINE))


def shown_commands(page):
    """The words of each command that is too slow to run: after a prompt, or quoted in the text."""
    prompted = re.findall(r"^\$ (.*)", "".join(blocks(page, "console")).replace("\\\n", " "), re.MULTILINE)
    quoted = re.findall(r"`((?:make|weft) [^`]*)`", prose(page))
    for line in prompted + quoted:
        tokens = shlex.shlex(line, posix=True, punctuation_chars=";&|")
        tokens.whitespace_split = True
        for is_separator, command in itertools.groupby(tokens, lambda token: token in (";", "&&", "|", "||")):
            words = [] if is_separator else list(command)
            while words and re.match(r"[A-Z_]+=", words[0]):
                del words[0]
            if words:
                yield words


@over(PAGES)
def test_shown_targets_and_flags_exist(page, weft, make_targets):
    for program, *words in shown_commands(page):
        if program == "make":
            assert {word for word in words if re.fullmatch(r"[a-z][a-z0-9/.-]*", word)} <= make_targets, words
        elif program.endswith("weft") and words and re.fullmatch("[a-z]+", words[0]):
            offered = re.findall(r"--[a-z-]+", weft(words[0], "--help").stdout)
            assert set(re.findall(r"(?<!\S)--[a-z-]+", " ".join(words))) <= {*offered, "--help"}, words


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@over(PAGES)
def test_links_and_paths_exist(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    for path in re.findall(r"`((?:rtl|sim|compiler|driver|waves|tests|docs)/[\w/.*-]*)`", prose(page)):
        assert any(ROOT.glob(path)), path


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\((docs/[^)#]*\.md)", (ROOT / "README.md").read_text()))
    assert listed == {str(page.relative_to(ROOT)) for page in PAGES[1:]}


def test_the_readmes_figures_are_those_of_the_performance_page():
    figures = re.findall(r"\| [\d,]+ \| [\d.]+% \| [\d,]+ \|", (ROOT / "README.md").read_text())
    assert figures and all(row in (ROOT / "docs/reference/performance.md").read_text() for row in figures), figures
