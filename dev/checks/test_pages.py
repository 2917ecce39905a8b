"""Every kind of page in Chromium: on three screens, on paper, and beside its JSON."""

import json
import random
import re
import shutil
import subprocess
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, run_in
from kafka_rig import fleet
from playwright.sync_api import sync_playwright

LAYOUT = Path(__file__).with_name("layout.js").read_text()
# A4 and Letter less the page's margins, in CSS pixels.
PAPERS = {"A4": 688, "Letter": 710}
STATES = [f"state {number} {'of_a_long_name_' * (number % 4)}".strip() for number in range(11)]
PAGES = [
    "homes/report.html",
    "homes/statement.html",
    "foreign/report.html",
    "foreign/statement.html",
    "class/report.html",
    "lecture/report.html",
    "compare/report.html",
    "diff/statement.html",
    "bench/bench.html",
]


def foreign_log():
    """Simulated: long names, many states, and a week with no rows."""
    chance, rows = random.Random(0), ["time,user,action,state"]
    for user in ["a_tenant_with_a_very_long_name_" * 4, "<b>bold</b>"]:
        for hour in range(24 * 28):
            at, state = datetime(2026, 3, 2) + timedelta(hours=hour), chance.randrange(len(STATES))
            if hour // 168 != 1:
                rows.append(f"{at},{user},{'a_long_scene_' * 3}{state // 2},{STATES[state]}")
    return "\n".join(rows)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder, samples = tmp_path_factory.mktemp("pages"), ROOT / "replay-data/classroom"
    (folder / "log.csv").write_text(foreign_log())
    homes = "--set sim.users=4 --set sim.days=21"
    sweep = "--set sim.users=1 --set sim.days=14 --seeds 1 --secret away --max-advantage 0.5"
    for line, status in [
        (f"run {homes} --policy schedule --set thermostat.house=light --out old", 0),
        (f"run {homes} --set canary.policy=schedule --set canary.percent=50 --no-audit --out new", 0),
        ("audit new --secret away --max-advantage 0.2 --out homes", 3),
        ("diff old homes --out diff", 3),
        ("audit log.csv --gate every --max-advantage 0.2 --out foreign", 3),
        ("run --set app=classroom --set sim.users=3 --out class", 0),
        (
            f"run --config {samples}/classroom.toml {' '.join(map(str, samples.glob('*.csv')))} --out lecture",
            0,
        ),
        (f"compare {sweep} --out compare", 0),
    ]:
        run_in(folder, *line.split(), status=status)
    with fleet(folder) as rig:
        rig.run("bench --users 50 --age-days 2 --rate 100,200 --seconds 2 --warm-up 1 --out bench")
    return folder


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-gpu", "--disable-quic", "--disable-sync"],
        )
        yield browser.new_page(offline=True)
        browser.close()


@pytest.fixture
def show(pages, tab):
    """Opens a page, and gives the JSON beside it."""

    def show(name, width=1280, media="screen"):
        tab.set_viewport_size({"width": width, "height": 900})
        tab.emulate_media(media=media)
        tab.set_content((pages / name).read_text())
        [fields] = [
            path for path in (pages / name).parent.glob("*.json") if path.stem in ("report", "diff", "bench")
        ]
        return json.loads(fields.read_text())

    return show


def each(tab, selector, value):
    return tab.eval_on_selector_all(selector, f"all => all.map(it => {value})")


def percent(share):
    return pytest.approx(100 * share, abs=1)


def number(text):
    return float(re.search(r"-?[\d.]+", text.replace(",", "").replace("−", "-"))[0])


def plotted(chart, selector):
    """A chart's marks as (x, y, radius), read off its axes as a person would."""

    def axis(anchor, coordinate):
        labels = each(
            chart, f"text[text-anchor={anchor}]", f"[it.getAttribute('{coordinate}'), it.textContent]"
        )
        ticks = [(float(at), number(text)) for at, text in labels if re.fullmatch(r"\s*-?[\d.]+%?\s*", text)]
        return np.poly1d(np.polyfit(*zip(*ticks, strict=True), 1))

    x, y = axis("middle", "x"), axis("end", "y")
    centre = "(box => [box.x + box.width / 2, it.r ? box.y + box.height / 2 : box.y, it.r?.baseVal.value])(it.getBBox())"
    return [(x(across), y(down), radius) for across, down, radius in each(chart, selector, centre)]


@pytest.mark.parametrize("name", PAGES)
def test_nothing_is_clipped_or_overlaps(tab, show, name):
    faults = {}
    for width, media in [(390, "screen"), (768, "screen"), (1280, "screen"), (PAPERS["A4"], "print")]:
        show(name, width, media)
        faults[width] = tab.evaluate(LAYOUT)
    assert not any(faults.values()), faults


def test_the_check_of_the_layout_can_fail(tab, show):
    show("homes/report.html", 390)
    tab.add_style_tag(content="table { min-width: 600px } .tile span { margin-top: -30px }")
    faults = " ".join(tab.evaluate(LAYOUT))
    assert all(words in faults for words in ["sideways", "leaves its .card", "overlaps", "cut off"])


@pytest.mark.parametrize("paper", PAPERS)
@pytest.mark.parametrize("name", ["homes/report.html", "compare/report.html", "bench/bench.html"])
def test_every_figure_is_printed_even_from_a_folded_section(tab, show, name, paper):
    show(name, PAPERS[paper], "print")
    shown = " ".join(each(tab, "td", "it.innerText"))
    each(tab, "details", "it.open = false")
    printed = subprocess.check_output(["pdftotext", "-raw", "-", "-"], input=tab.pdf(format=paper)).decode()
    figures = [Counter(re.findall(r"\d+(?:\.\d+)?", text)) for text in (shown, printed)]
    assert figures[0] and not figures[0] - figures[1]


def test_a_reports_tiles_bars_and_dots_are_its_figures(tab, show):
    report = show("homes/report.html")
    fleet, tile = report["fleet"], tab.locator(".tile").first.inner_text()
    assert "“away”" in tile and number(tile) == percent(fleet["secret_advantage"]["mean"])
    assert each(tab, "h2", "it.innerText")[0] == "Who failed the gate"
    assert each(tab, "#users td:nth-child(3)", "it.textContent")[0] == "failed"
    assert each(tab, "#cohorts td:first-child", "it.textContent") == [
        it["policy"] for it in fleet["policies"]
    ]

    length = "100 * it.getBoundingClientRect().width / it.parentElement.getBoundingClientRect().width"
    assert each(tab, "#states .meter i", length) == [
        percent(it["auc_advantage"]["mean"]) for it in fleet["states"]
    ]
    bars = each(tab, "#attackers .meter i", length)
    assert [bars[1], bars[-1]] == [
        percent(fleet["figures"][key]["mean"]) for key in ["clock_accuracy", "best_attack_accuracy"]
    ]
    assert sum(map(number, each(tab, "#states td:nth-child(2)", "it.innerText"))) == pytest.approx(100, abs=2)

    votes = report["portraits"][0]["pmv_histogram"]
    bars = sorted(plotted(tab.query_selector("#user-1 h3:text('Comfort') + .chart"), "rect"))
    assert [height for _, height, _ in bars] == [percent(count / sum(votes)) for count in votes]


def test_a_comparisons_dots_and_bars_are_its_figures_and_none_is_hidden(tab, show):
    report = show("compare/report.html")
    chart = tab.query_selector("h3:text-is('The strongest attacker') + .chart")
    names, dots = (
        each(chart, ".legend li", "it.innerText"),
        [dot for dot in plotted(chart, "circle") if dot[2] > 3],
    )
    settings = [it for it in report["settings"] if not it["swept"]]
    means = [it["mean"] for it in settings]
    assert [dot[:2] for dot in dots] == [
        (percent(it["time_in_comfort"]), percent(it["advantage"])) for it in means
    ]
    for index, (x, y, radius) in enumerate(dots):
        assert all(
            radius > later[2] for later in dots[index + 1 :] if abs(later[0] - x) + abs(later[1] - y) < 0.5
        )
    for name, mean in ((it["name"], it["mean"]) for it in settings):
        bars = plotted(tab.query_selector(f"h3:text-is('{name}') + .chart"), "rect")
        assert sum(height for _, height, _ in bars) == pytest.approx(100, abs=8), name
        assert mean["dates"][0] in tab.inner_text("header")
    assert each(tab, "h2:text('The policies') + .card dt", "it.innerText") == names
    listed = each(tab, "#settings td:first-child", "it.firstChild.data.trim()")
    assert report["limit"]["met_by"] and set(report["limit"]["met_by"]) <= set(listed)


def test_a_benchmarks_dots_are_its_latencies(tab, show):
    runs = show("bench/bench.html")["runs"]
    dots = plotted(tab.query_selector("h3:text('Latency by rate') + .chart"), "circle")
    expected = [run["latency_ms"][key] for key in ["p50", "p99"] for run in runs]
    assert [y for _, y, _ in dots] == pytest.approx(expected, abs=max(expected) / 50)


def test_a_foreign_log_shows_its_actions_its_missing_days_and_a_colour_for_each_state(tab, show):
    calendar = show("foreign/report.html")["portraits"][0]["calendar"]
    assert len(set(each(tab, "#user-1 .legend.states i", "it.style.background"))) >= len(STATES)
    assert "a_long_scene_" in tab.inner_text("#user-1 h3:text('What was sent') ~ .legend")
    drawn = " ".join(each(tab, "#user-1 h3:text('The state') + .calendar path", "it.getAttribute('d')"))
    cells = Counter()
    for line, length in re.findall(r"M\d+ (\d+)h(\d+)", drawn):
        cells[int(line)] += int(length)
    assert cells == dict.fromkeys([*range(7), *range(14, 28)], len(calendar["truth"][0]))
    assert "<b>bold</b>" in tab.inner_text("#users")


def test_a_class_is_told_of_in_its_own_words_and_keeps_its_colours(tab, show):
    show("class/report.html")
    assert all(word in tab.inner_text("main") for word in ["student", "alert", "fatigued", "vertigo"])
    colours = set(
        map(tuple, each(tab, ".legend.states li", "[it.innerText, it.firstChild.style.background]"))
    )
    assert len(colours) == len(dict(colours)) == len({colour for _, colour in colours})
    assert sum(map(number, each(tab, "#states td:nth-child(2)", "it.innerText"))) == pytest.approx(100, abs=2)
    lecture = show("lecture/report.html")
    assert (
        len(lecture["portraits"][0]["calendar"]["truth"][0].replace(" ", ""))
        == lecture["worst_users"][0]["steps"]
        > 1
    )


@pytest.mark.parametrize("name", [name for name in PAGES if "statement" in name])
def test_a_statement_names_nobody(pages, tab, show, name):
    users = [
        user["user"] for audit in ["homes", "foreign"] for user in show(f"{audit}/report.html")["worst_users"]
    ]
    show(name)
    text = tab.inner_text("main")
    assert not any(words in text for words in [*users, str(pages), "log.csv"]) and not tab.query_selector(
        "svg"
    )


def test_a_diff_compares_no_energy_between_two_kinds_of_house(tab, show):
    diff = show("diff/statement.html")
    assert "the same thermostat.house" in tab.inner_text(".banner") and "Energy" not in tab.inner_text(
        "table >> nth=1"
    )
    assert number(tab.inner_text("td[data-label=Change] >> nth=0")) == percent(
        diff["advantages"][0]["change"]
    )
