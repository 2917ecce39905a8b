"""Follows each page of docs/tutorials as a reader would, and checks every link of the manual.

A page's `sh` blocks run in order, in one shell. Every command must succeed, unless its line ends with
`# exits with N`. A `text` block shows all that the `sh` block before it prints, where `...` stands for
any lines, or for any part of one. A comment `<!-- test: NOTE -->` on the line above a block changes this:

    add to FILE   The reader types this block at the end of FILE.
    repeat        The reader repeats these commands until they print what is shown.
    varies        The numbers and rates' verdicts in this output differ between runs, and are not compared.
    skip          These commands need something that the tutorial has not set up.
"""

import os
import re
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pytest
from conftest import BINARY, ROOT
from kafka_rig import PATIENCE_SECONDS, eventually, shared_broker

TUTORIALS = sorted((ROOT / "docs" / "tutorials").glob("*.md"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- test: ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
# The test broker is shared, so each run puts a name of its own before these.
KAFKA_NAMES = re.compile(r"\b(?:demo|lamp)-(?:fleet|telemetry|actions)\b")
VARYING = re.compile(r"\d(?:[\d,.]*\d)?|\b(?:kept|over limit|overloaded)\b")


@dataclass
class Block:
    note: str
    language: str
    text: str


class Shell:
    """One bash process, so that variables and background jobs last from one block to the next."""

    def __init__(self, process: subprocess.Popen[str], folder: Path) -> None:
        self.process, self.folder = process, folder

    def run(self, commands: str) -> tuple[str, list[int]]:
        """Gives what the commands printed, and the exit status of each one that failed."""
        script, printed, failures, done = (
            self.folder / name for name in ["script", "printed", "failures", "done"]
        )
        script.write_text(f"trap 'echo $? >> \"{failures}\"' ERR\n{commands}\ntrap - ERR\n")
        failures.write_text("")
        done.unlink(missing_ok=True)
        assert self.process.stdin
        self.process.stdin.write(f'source "{script}" > "{printed}" 2>&1 < /dev/null; touch "{done}"\n')
        self.process.stdin.flush()
        eventually(done.exists)
        return printed.read_text(), [int(status) for status in failures.read_text().split()]


@contextmanager
def shell_in(checkout: Path, own_folder: Path) -> Iterator[Shell]:
    """A shell that finds `adaparl` and our Python. Its background jobs end with it."""
    (own_folder / "adaparl").symlink_to(BINARY)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ADAPARL_")}
    environment["PATH"] = f"{own_folder}:{Path(sys.executable).parent}:{environment['PATH']}"
    with subprocess.Popen(
        ["bash", "-o", "pipefail"],
        cwd=checkout,
        env=environment,
        stdin=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield Shell(process, own_folder)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def lines_of(text: str) -> list[str]:
    """Leaves out empty lines and the padding of columns."""
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def shows(shown: Block, printed: str) -> bool:
    expected = shown.text
    if shown.note == "varies":
        expected, printed = VARYING.sub("#", expected), VARYING.sub("#", printed)
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in lines_of(expected)
    )
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in lines_of(printed))) is not None


def follow(shell: Shell, commands: Block, shown: Block | None) -> None:
    deadline = time.monotonic() + (PATIENCE_SECONDS if commands.note == "repeat" else 0)
    expected_failures = [int(status) for status in re.findall(r"# exits with (\d+)", commands.text)]
    while True:
        printed, failures = shell.run(commands.text)
        as_shown = shown is None or shows(shown, printed)
        if (as_shown and failures == expected_failures) or time.monotonic() >= deadline:
            break
        time.sleep(1)
    print(f"$ {commands.text}{printed}")
    assert failures == expected_failures, commands.text
    assert as_shown, f"The page shows:\n{shown and shown.text}\nThe commands printed:\n{printed}"


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_prints_what_it_shows(page, tmp_path, tmp_path_factory):
    for name in ["replay-data", "dev"]:
        (tmp_path / name).symlink_to(ROOT / name)
    text = KAFKA_NAMES.sub(rf"check-{uuid.uuid4().hex[:12]}-\g<0>", page.read_text())
    blocks = [Block(*found) for found in BLOCK.findall(text)]
    assert any(block.language == "text" for block in blocks)
    if "dev/kafka start" in text:
        # Started from the shell, the shared broker could end with the shell's jobs.
        shared_broker()

    with shell_in(tmp_path, tmp_path_factory.mktemp("shell")) as shell:
        for block, following in zip(blocks, [*blocks[1:], None], strict=True):
            shown = following if following and following.language == "text" else None
            assert not shown or (block.language == "sh" and block.note != "skip"), "nothing prints this"
            if block.note.startswith("add to "):
                with open(tmp_path / block.note.removeprefix("add to "), "a") as file:
                    file.write(f"\n{block.text}")
            elif block.language == "sh" and block.note != "skip":
                follow(shell, block, shown)


@pytest.mark.parametrize(
    ("note", "shown", "matches"),
    [
        ("", "kept 12\nend", True),
        ("", "...\nend", True),
        ("", "kept ...\n...", True),
        ("", "kept 12", False),
        ("", "kept ...", False),
        ("", "kept 13\nend", False),
        ("", "...\nend\n...\nkept 12", False),
        ("varies", "over limit 1,300.5\nend", True),
        ("varies", "lost 12\nend", False),
    ],
)
def test_only_what_is_marked_may_differ(note, shown, matches):
    assert shows(Block(note, "text", shown), "kept   12\n\nend\n") == matches


def prose_of(page: Path) -> str:
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page: Path) -> set[str]:
    """The anchors that GitHub gives to headings. A repeated one gets -1, -2 and so on."""
    anchors: set[str] = set()
    for heading in re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE):
        words = re.sub(r"\]\([^)]*\)", "", heading).strip().lower()
        anchor = first = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
        repeats = 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{first}-{repeats}"
        anchors.add(anchor)
    return anchors


def resolves(page: Path, link: str) -> bool:
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    if not target.exists():
        return False
    return not anchor or target.suffix != ".md" or anchor in anchors_of(target)


def test_every_relative_link_and_anchor_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {link}"
        for page in PAGES
        for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
        if not re.match(r"[a-z]+:", link) and not resolves(page, link)
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_links_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"]({page.relative_to(ROOT)})" not in readme] == []
