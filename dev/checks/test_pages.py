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
    "fleet/report.html",
    "fleet/statement.html",
    "faint/report.html",
    "foreign/report.html",
    "foreign/statement.html",
    "class/report.html",
    "lecture/report.html",
    "compare/report.html",
    "diff/statement.html",
    "less/statement.html",
    "bench/bench.html",
]
AUDITS = [name for name in PAGES if name.split("/")[0] not in ("compare", "diff", "less", "bench")]


def foreign_log():
    """Simulated: long names, many states, and a week with no rows."""
    chance, rows = random.Random(0), ["time,user,action,state"]
    for user in ["a_tenant_with_a_very_long_name_" * 4, "<b>bold</b>"]:
        for hour in range(24 * 28):
            at, state = datetime(2026, 3, 2) + timedelta(hours=hour), chance.randrange(len(STATES))
            if hour // 168 != 1:
                rows.append(f"{at},{user},{'a_long_scene_' * 3}{state // 2},{STATES[state]}")
    return "\n".join(rows)


def faint_log():
    """Simulated: few rows, whose actions show the state only now and then, so that intervals are wide."""
    chance, rows = random.Random(0), ["time,user,action,state"]
    for user, shown in enumerate([0, 0.1, 0.2, 0.3]):
        for hour in range(0, 24 * 28, 3):
            away = chance.random() < 0.4
            action = int(away if chance.random() < shown else chance.random() < 0.5)
            at = datetime(2026, 3, 2) + timedelta(hours=hour)
            rows.append(f"{at},faint-{user},{action},{'away' if away else 'home'}")
    return "\n".join(rows)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder, samples = tmp_path_factory.mktemp("pages"), ROOT / "replay-data/classroom"
    (folder / "log.csv").write_text(foreign_log())
    (folder / "faint.csv").write_text(faint_log())
    canary = "--set canary.policy=schedule --set canary.percent=50"
    homes = "--set sim.users=4 --set sim.days=21"
    sweep = "--set sim.users=1 --set sim.days=14 --seeds 1 --secret away --max-advantage 0.5"
    for line, status in [
        (f"run {homes} --policy schedule --set thermostat.house=light --out old", 0),
        (f"run {homes} {canary} --no-audit --out new", 0),
        ("audit new --secret away --max-advantage 0.2 --out homes", 3),
        ("diff old homes --out diff", 3),
        ("diff homes old --out less", 0),
        (f"run --set sim.users=22 --set sim.days=14 {canary} --no-audit --out many", 0),
        ("audit many --gate fleet --max-advantage 0.125 --out fleet", 3),
        ("audit faint.csv --out faint", 0),
        ("audit faint.csv --to 2026-03-05 --out short", 0),
        ("diff short faint --out unsure", 4),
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


def numbers(text):
    return [float(it) for it in re.findall(r"-?\d+(?:\.\d+)?", text.replace(",", ""))]


def table(tab, selector):
    """A stacked table's rows, each as its cells' text by their titles."""
    return each(
        tab,
        f"{selector} tbody tr",
        "Object.fromEntries([...it.cells].map(td => [td.dataset.label, td.innerText]))",
    )


def assert_estimate(text, value, interval, scale=100, within=0.51):
    """A cell has the value and then its interval, which may be left out only if its ends print alike."""
    shown, expected = numbers(text), [scale * it for it in [value, *(interval or [])]]
    if len(shown) == 1:
        shown *= len(expected)
    assert shown == pytest.approx(expected, abs=within), text


def extent(users, noun, dates):
    days = (datetime.fromisoformat(dates[1]) - datetime.fromisoformat(dates[0])).days + 1
    return rf"of {users} (simulated )?{noun}s?, over {days} days? \({dates[0]}"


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


@pytest.mark.parametrize("name", AUDITS)
def test_an_audit_first_says_what_was_audited_and_explains_its_words(tab, show, name):
    report = show(name)
    fleet, header = report["fleet"], tab.inner_text("header")
    what, noun = {
        "foreign": ("the actions in a system's log", "user"),
        "faint": ("the actions in a system's log", "user"),
        "class": ("the VR classroom's actions", "student"),
        "lecture": ("the VR classroom's actions", "student"),
    }.get(name.split("/")[0], ("the thermostat's set-points", "home"))
    first = tab.inner_text("header .eyebrow + *")
    assert first.startswith(f"Audited: {report['findings']['audited']}")
    assert re.search(f"{what}, {extent(fleet['users'], noun, fleet['dates'])}", first)
    assert f"{fleet['steps']:,} steps. A step is" in first
    assert tab.inner_text("h1") == report["findings"]["headline"]
    assert header.lower().index("the clock") == header.index("The clock is a guess")
    if gate := report["gate"]:
        limit, banner = f"{100 * gate['max_advantage']:g}%", tab.inner_text(".banner")
        assert header.lower().index("gate") == header.index("gate tests") and f"a limit of {limit}" in header
        assert banner.startswith(f"Gate {gate['outcome']}") and f"above {limit}" in banner
        assert f"above {gate['max_advantage']}" in gate["message"]
    if fleet["users"] > 1:
        totals = [fleet[key] for key in ["leaks", "no_leak_found", "insufficient_data"]]
        assert sum(totals) == fleet["users"]
        assert "{} with a leak, {} with none found, and {} with".format(*totals) in tab.inner_text("main")
    states = [number(text) for text in each(tab, "#states td:last-child", "it.innerText") if text != "–"]
    assert states == sorted(states, reverse=True)
    assert states == [percent(it["auc_advantage"]["mean"]) for it in fleet["states"] if it["auc_advantage"]]


@pytest.mark.parametrize("name", ["homes", "fleet", "faint", "foreign", "class"])
def test_users_are_listed_in_the_order_of_the_first_figure_shown(tab, show, name):
    report = show(f"{name}/report.html")
    rows, text = table(tab, "#users"), tab.inner_text("main")
    assert [next(iter(row.values())) for row in rows] == [it["user"] for it in report["worst_users"]]
    for row, exposure in zip(rows, report["exposures"], strict=True):
        assert_estimate(row["Greatest advantage"], exposure["value"], exposure["interval"])
        assert row["Measured on"] == exposure["about"]
    order = [
        (
            row.get("Gate") == "failed",
            row["Verdict"] != "insufficient data",
            number(row["Greatest advantage"]),
        )
        for row in rows
    ]
    assert order == sorted(order, reverse=True)
    cut = f"only the first {len(rows)} of {report['fleet']['users']} users. To see another, audit again with --user"
    assert (cut in text) == (len(rows) < report["fleet"]["users"]) == (name == "fleet")
    assert ("Only 5 of the 22 users are drawn" in text) == (name == "fleet")


def test_no_verdict_is_green_while_its_interval_allows_a_large_leak(tab, show):
    seen = Counter()
    for name in ["homes", "fleet", "faint"]:
        report = show(f"{name}/report.html")
        ceiling = 100 * report["gate"]["max_advantage"] if report["gate"] else 10
        cells = "[it.querySelector('.badge').className, it.querySelector('small')?.innerText ?? '']"
        for badge, interval in each(tab, ".periods tr:has(.badge), #users tbody tr", cells):
            seen[badge] += 1
            assert "no_leak_found" not in badge or max(numbers(interval), default=0) <= ceiling + 0.5
    assert seen["badge no_leak_found"] and seen["badge not_ruled_out"]


@pytest.mark.parametrize("name", PAGES)
def test_no_interval_has_ends_that_print_alike(tab, show, name):
    show(name)
    assert not re.findall(r"(?<![\w.+-])([+-]?[\d.]+%?) (?:to|and) \1(?![\d-]|\.\d)", intervals_of(tab))


def intervals_of(tab):
    """The text of every table, and of every "between ... and ..." in the prose."""
    prose = re.findall(r"between \S+ and \S+", tab.inner_text("main"))
    return " | ".join(each(tab, "td", "it.innerText") + prose)


@pytest.mark.parametrize("name", ["homes/report.html", "compare/report.html", "bench/bench.html"])
def test_a_charts_labels_are_legible_in_print(tab, show, name):
    show(name, PAPERS["A4"], "print")
    scale = "it.ownerSVGElement.getBoundingClientRect().width / it.ownerSVGElement.viewBox.baseVal.width"
    points = each(tab, ".chart text", f"0.75 * parseFloat(getComputedStyle(it).fontSize) * {scale}")
    assert min(points) >= 7.5


@pytest.mark.parametrize("name", [name for name in AUDITS if name.startswith(("homes", "fleet"))])
def test_a_canarys_cohorts_have_intervals_energy_and_a_gate_each(tab, show, name):
    report = show(name)
    cohorts, rows = report["fleet"]["policies"], table(tab, "#cohorts")
    for key in ["users", "leaks"]:
        assert sum(it[key] for it in cohorts) == report["fleet"][key]
    assert {it["policy"]: it["gate"] for it in cohorts} == {"adaparl": "failed", "schedule": "passed"}
    for row, it in zip(rows, cohorts, strict=True):
        assert [row["Policy"], row["Gate"]] == [it["policy"], it["gate"]]
        assert [number(row["Users"]), number(row["With a leak"])] == [it["users"], it["leaks"]]
        advantage = row["Advantage for “away”" if report["secret"] else "Advantage"]
        assert_estimate(advantage, it["advantage"]["mean"], it["advantage_interval"])
        for title, key, scale, within in [
            ("Time in comfort", "time_in_comfort", 100, 0.51),
            ("Energy, kWh a day", "energy_kwh_per_day", 1, 0.051),
        ]:
            assert (key in it["intervals"]) == (it["users"] > 1)
            assert_estimate(row[title], it["figures"][key]["mean"], it["intervals"].get(key), scale, within)
    advice = " ".join(report["findings"]["advice"])
    assert "Move the other users to `schedule`" in advice and "--policy schedule" not in advice


def test_a_diff_says_what_it_compares_and_each_outcome_has_its_own_look(tab, show):
    looks = set()
    for name, noun, headline in [
        ("diff", "home", "The new actions leak more"),
        ("less", "home", "The new actions leak less"),
        ("unsure", "user", "The data cannot tell"),
    ]:
        diff = show(f"{name}/statement.html")
        assert tab.inner_text("h1").startswith(headline) and tab.inner_text(".banner") == diff["message"]
        looks.update(each(tab, ".banner", "getComputedStyle(it).backgroundColor"))
        for text, side in zip(each(tab, ".scope", "it.innerText"), [diff["old"], diff["new"]], strict=True):
            assert re.search(extent(side["users"], noun, side["dates"]), text)
            assert f"a leak for {side['leaks']} of them" in text
        for row, line in zip(table(tab, ".stacked"), diff["advantages"] + diff["others"], strict=True):
            scale = 100 if "%" in row["Old"] else 1
            assert [number(row[title]) for title in ["Old", "New", "Change"]] == pytest.approx(
                [scale * line[key] for key in ["old", "new", "change"]], abs=0.0051 * scale
            )
            assert number(row["Users"]) == line["users"]
    assert len(looks) == 3


def test_a_comparisons_histograms_add_up_to_its_table(tab, show):
    report = show("compare/report.html")
    assert re.search(
        f"the thermostat's set-points, {extent(report['users'], 'home', report['settings'][0]['mean']['dates'])}",
        tab.inner_text("header .eyebrow + *"),
    )
    for row, it in zip(table(tab, "details .stacked"), report["settings"], strict=True):
        mean = it["mean"]
        assert row["Setting"].startswith(it["name"])
        assert_estimate(row["Advantage, whole state"], mean["advantage"], mean["advantage_interval"])
        assert number(row["Time in comfort"]) == percent(mean["time_in_comfort"])
        assert sum(it["pmv_histogram"][10:14]) == pytest.approx(mean["time_in_comfort"])
        if not it["swept"]:
            bars = plotted(tab.query_selector(f"h3:text-is('{it['name']}') + .chart"), "rect")
            green = sum(height for vote, height, _ in bars if abs(vote) < 0.5)
            assert green == pytest.approx(100 * mean["time_in_comfort"], abs=3), it["name"]


def test_extreme_settings_are_named_and_do_not_crowd_a_comparisons_chart(tab, show):
    settings = show("compare/report.html")["settings"]
    named = tab.inner_text(".off-chart >> nth=0").partition(": ")[2].rstrip(".").split("; ")
    comfort = {it["name"]: 100 * it["mean"]["time_in_comfort"] for it in settings}
    kept = [share for name, share in comfort.items() if name not in named]
    assert all(comfort[name] < min(kept) for name in named)
    drawn = [
        x
        for x, _, _ in plotted(tab.query_selector("h3:text-is('The strongest attacker') + .chart"), "circle")
    ]
    assert [min(drawn), max(drawn)] == pytest.approx([min(kept), max(kept)], abs=1)


def test_a_benchmarks_table_has_its_runs_in_order(tab, show):
    report = show("bench/bench.html")
    assert f"{report['users']} users" in tab.inner_text("main")
    for row, run in zip(table(tab, ".stacked"), report["runs"], strict=True):
        assert number(row["offered/s"]) == round(run["offered_per_second"])
        assert row["verdict"] == run["verdict"].replace("_", " ")
        assert number(row["p99 ms"]) == pytest.approx(run["latency_ms"]["p99"], abs=0.051)
        assert [number(row["lost"]), number(row["repeated"])] == [run["lost"], run["repeated"]]
