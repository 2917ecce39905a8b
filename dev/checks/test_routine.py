"""`routine` hides a holiday from the auditor, and the manual has each policy's promise in the product's words."""

import json

import duckdb
from conftest import ROOT

FLEETS = 12


def test_holidays_show_no_more_than_in_a_twin_whose_actions_are_of_other_lives(adaparl, tmp_path):
    for fleet in range(FLEETS):
        keys = [
            "sim.users=3",
            "sim.days=112",
            f"sim.home.holiday_day={7 + 7 * fleet}",
            "thermostat.step_seconds=1800",
        ]
        flags = [f"--set={key}" for key in keys]
        adaparl("run", "--policy", "routine", "--seed", str(fleet), *flags, "--no-audit", "--out", str(fleet))
    lives = " union all ".join(
        f"select {fleet} as fleet, * from '{tmp_path}/{fleet}/windows/decisions/**/*.parquet'"
        for fleet in range(FLEETS)
    )
    assert duckdb.sql(f"select avg((reason = 'habit')::int) from ({lives})").fetchall()[0][0] > 0.4

    def audit(name, shift):
        duckdb.sql(
            f"""copy (with lives as ({lives}) select life.user || '-' || life.fleet as user, life.time, other.action, life.label as state
            from lives life join lives other on (other.user, other.step, other.fleet) = (life.user, life.step, (life.fleet + {shift}) % {FLEETS})
            order by all) to '{tmp_path}/{name}.csv'"""
        )
        adaparl("audit", f"{name}.csv", "--secret", "away", "--out", name)
        fleet = json.loads((tmp_path / name / "report.json").read_text())["fleet"]
        return (
            fleet["secret_advantage"]["mean"],
            fleet["whole_days"]["caught"],
            fleet["leaks"] / fleet["users"],
        )

    real, twin = audit("real", 0), audit("twin", 5)
    # These are means of 36 homes, and differ by about 0.05 from one twin to the next.
    assert all(own <= other + 0.1 for own, other in zip(real, twin, strict=True)), (real, twin)
    assert twin[2] < 0.2, "the auditor took revisions for a delayed leak"


def test_the_manual_and_the_report_have_each_policys_promise(adaparl, tmp_path):
    manual = (ROOT / "docs" / "policies.md").read_text()
    for policy in ["schedule", "routine", "none", "random", "fixed", "adaparl", "constant", "shield"]:
        adaparl("run", "--policy", policy, "--set", "sim.days=3", "--set", "sim.users=1", "--out", policy)
        said = json.loads((tmp_path / policy / "report.json").read_text())["findings"]["learns"][-1]
        promise = said.removeprefix(f"The promise of the policy {policy}: ").split(" The config")[0]
        assert promise in next(line for line in manual.splitlines() if line.startswith(f"| `{policy}` |"))
        assert promise.split(",")[-1].split("'")[-1] in (tmp_path / policy / "statement.html").read_text()
