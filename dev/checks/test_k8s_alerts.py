"""The alert rules and the dashboard's queries, under promtool."""

import json
import shutil

import pytest
import yaml
from k8s_manifests import K8S, alert_rules, dashboard_queries, of_kind, output

# isort: split
from service import installed

UNIT_TESTS = K8S / "components/monitoring/alerts.test.yaml"


@pytest.fixture(scope="module")
def promtool():
    """conda-forge's Prometheus lacks it. Debian's is only unpacked, since installing it starts a server."""
    unpack = 'mkdir -p "$0" && cd "$0" && apt-get download prometheus && dpkg-deb -x prometheus_*.deb .'
    return shutil.which("promtool") or (
        installed("prometheus", lambda folder: ["sh", "-c", unpack, str(folder)]) / "usr/bin/promtool"
    )


def test_every_alert_passes_its_unit_tests(promtool, tmp_path):
    [rules] = of_kind("production", "PrometheusRule")
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules["spec"]))
    output(promtool, "check", "rules", "--lint-fatal", tmp_path / "rules.yaml")
    output(promtool, "test", "rules", shutil.copy(UNIT_TESTS, tmp_path))
    checks = [
        check
        for test in yaml.safe_load(UNIT_TESTS.read_text())["tests"]
        for check in test["promql_expr_test"]
    ]
    firing = " ".join(check["expr"] for check in checks if check.get("exp_samples"))
    assert [rule["alert"] for rule in alert_rules() if json.dumps(rule["alert"]) not in firing] == []


def test_the_dashboards_queries_are_promql(promtool, tmp_path):
    rules = [{"record": f"query{number}", "expr": query} for number, query in enumerate(dashboard_queries())]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert f"{len(rules)} rules found" in output(promtool, "check", "rules", tmp_path / "rules.yaml")
