"""The overlays as kustomize renders them, and questions about them."""

import json
import subprocess
import sys
from functools import cache

import yaml
from conftest import ROOT

sys.path.append(str(ROOT / "dev/services"))

from kube_server import tool

K8S = ROOT / "k8s"
OVERLAYS = sorted(folder.name for folder in (K8S / "overlays").iterdir())
NAME, COMPONENT = "app.kubernetes.io/name", "app.kubernetes.io/component"
SERVICES = ["ingest", "infer", "decide", "archive", "cloud", "guard"]


def output(*command, status=0, **options):
    ended = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert ended.returncode == status, ended.stdout + ended.stderr
    return ended.stdout + ended.stderr


@cache
def built(folder):
    return list(yaml.safe_load_all(output(tool("kustomize"), "build", K8S / folder)))


def rendered(overlay):
    """All that the manual has a user apply."""
    return built(f"storage/{overlay}") + built(f"overlays/{overlay}")


def of_kind(overlay, *kinds):
    return [resource for resource in rendered(overlay) if resource["kind"] in kinds]


def pods(overlay):
    """A Pod from each workload's template, by the workload's name."""
    found = {}
    for workload in of_kind(overlay, "Deployment", "StatefulSet", "Job", "CronJob"):
        spec, name = workload["spec"], workload["metadata"]["name"]
        template = spec.get("jobTemplate", workload)["spec"]["template"]
        claims = [claim["metadata"]["name"] for claim in spec.get("volumeClaimTemplates", [])]
        own = [{"name": claim, "persistentVolumeClaim": {"claimName": f"{claim}-{name}"}} for claim in claims]
        found[name] = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": template["metadata"] | {"name": name, "namespace": workload["metadata"]["namespace"]},
            "spec": template["spec"] | {"volumes": template["spec"].get("volumes", []) + own},
        }
    return found


def selects(selector, labels):
    operators = {"In": True, "NotIn": False}
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        (labels.get(term["key"]) in term["values"]) == operators[term["operator"]]
        for term in selector.get("matchExpressions", [])
    )


def alert_rules():
    [rules] = of_kind("production", "PrometheusRule")
    return [rule for group in rules["spec"]["groups"] for rule in group["rules"]]


def dashboard_queries():
    [files] = [
        found["data"] for found in of_kind("production", "ConfigMap") if "adaparl.json" in found["data"]
    ]
    targets = [target for panel in json.loads(files["adaparl.json"])["panels"] for target in panel["targets"]]
    return [target["expr"].replace("$__rate_interval", "2m") for target in targets]
