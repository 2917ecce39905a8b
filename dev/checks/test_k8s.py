"""The overlays on a real API server and Job controller."""

import copy
import datetime
import json
import os
import shutil
import time
from collections import Counter

import pandas
import pytest
from conftest import BINARY
from k8s_manifests import K8S, OVERLAYS, of_kind, output, pods, rendered
from k8s_node import Node
from kafka_rig import eventually

# isort: split
from kube_server import control_plane, tool

OPERATORS = ("kafka.strimzi.io", "keda.sh", "monitoring.coreos.com")


def definition(api_version, kind):
    """Stands in for an operator's own definition, and takes any fields."""
    (group, version), plural = api_version.split("/"), f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kube")
    with control_plane(folder) as kubeconfig:

        def run(words, resources=None, status=0):
            command = [tool("kubectl"), f"--kubeconfig={kubeconfig}", f"--cache-dir={folder / 'cache'}"]
            command += ["--warnings-as-errors", *words.split(), *(["--filename=-"] if resources else [])]
            listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": resources})
            return output(*command, status=status, input=listed, env={})

        kinds = {(found["apiVersion"], found["kind"]) for overlay in OVERLAYS for found in rendered(overlay)}
        run("create", [definition(*kind) for kind in kinds if kind[0].startswith(OPERATORS)])
        run("wait crd --all --for=condition=Established")
        run("apply", of_kind("development", "Namespace"))
        yield run


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_an_overlay_applies_and_its_pods_are_admitted_as_restricted(kubectl, overlay):
    kubectl("apply --validate=strict", rendered(overlay))
    kubectl("create --validate=strict --dry-run=server", list(pods(overlay).values()))
    for name in ["decide", "cloud"]:
        bad = copy.deepcopy(pods(overlay)[name])
        bad["spec"]["containers"][0]["securityContext"]["allowPrivilegeEscalation"] = True
        assert 'violates PodSecurity "restricted' in kubectl("create", [bad], status=1)
    # The next overlay uses the same names, and no controller here would empty a namespace.
    kubectl("delete --wait=false", [found for found in rendered(overlay) if found["kind"] != "Namespace"])


def test_a_misspelt_field_is_refused(kubectl):
    bad = copy.deepcopy(pods("production")["decide"])
    bad["spec"]["containers"][0]["readynessProbe"] = {}
    assert "readynessProbe" in kubectl("create --validate=strict", [bad], status=1)


def simulate(archive, policy, days):
    start = datetime.datetime.now(datetime.UTC).date() - datetime.timedelta(days)
    settings = [f"--set=sim.{setting}" for setting in [f"start={start}", f"days={days}", "users=3"]]
    shutil.rmtree(archive, ignore_errors=True)
    output(BINARY, "run", "--no-audit", "--policy", policy, "--out", archive, *settings, env={})


def run_audit(kubectl, node, name, settings=None):
    """Starts the CronJob as a user would, and plays the kubelet for its Pods. Gives how the Job ended."""
    [schedule] = of_kind("development", "CronJob")
    kubectl("apply", [schedule])
    kubectl(f"-n adaparl create job {name} --from=cronjob/audit")

    def get(words):
        return json.loads(kubectl(f"-n adaparl get {words} -o json"))

    def own_pods():
        return get(f"pods -l batch.kubernetes.io/job-name={name}")["items"]

    def endings():
        conditions = get(f"job {name}")["status"].get("conditions", [])
        return [found for found in conditions if found["type"] in ("Complete", "Failed")]

    eventually(lambda: len(own_pods()) == schedule["spec"]["jobTemplate"]["spec"]["completions"])
    # The last shard starts first, so that it has to wait for the others.
    containers = {pod["metadata"]["name"]: node.start(pod, settings) for pod in reversed(own_pods())}
    for pod, container in reversed(containers.items()):
        code = container.popen.wait(120)
        state = {"name": "adaparl", "state": {"terminated": {"exitCode": code}}}
        patch = {"status": {"phase": "Failed" if code else "Succeeded", "containerStatuses": [state]}}
        compact = json.dumps(patch, separators=(",", ":"))
        kubectl(f"-n adaparl patch pod {pod} --subresource=status --type=merge -p {compact}")
    eventually(endings)
    return endings()[0]


def test_the_audits_shards_merge_and_its_gate_decides_the_job(kubectl, tmp_path):
    with Node(tmp_path, "development") as node:
        archive, reports = node.claim("archive") / "fleet", node.claim("reports")
        simulate(archive, "none", days=30)
        ending = run_audit(kubectl, node, "leaking")
        assert (ending["type"], ending["reason"]) == ("Failed", "PodFailurePolicy")
        assert "exit code 3" in ending["message"]
        shards = [pandas.read_parquet(file) for file in reports.glob("leaking/shards/*/scores.parquet")]
        merged = pandas.read_parquet(reports / "leaking/report/scores.parquet")
        assert len(shards) == 2 and not any(shard.empty for shard in shards)
        assert Counter(merged.user) == Counter(pandas.concat(shards).user) == Counter(["H1", "H2", "H3"])
        assert set(merged.steps) == {28 * 240}

        simulate(archive, "schedule", days=30)
        assert run_audit(kubectl, node, "private")["type"] == "Complete"
        assert (reports / "leaking/report/report.html").exists()
        for path in (reports / "leaking").rglob("*"):
            os.utime(path, (time.time() - 7 * 86_400,) * 2)

        simulate(archive, "constant", days=2)
        assert "exit code 4" in run_audit(kubectl, node, "young")["message"]
        assert run_audit(kubectl, node, "lenient", {"UNDECIDED": "pass"})["type"] == "Complete"
        assert [path.name for path in (reports / "leaking").rglob("*")] == ["report", "statement.html"]
        assert (reports / "private/report/report.html").exists()


def test_the_compose_file_needs_a_key_and_gives_it_to_serve_alone():
    command = [tool("docker-compose"), "--file", K8S / "compose.yaml", "config", "--format=json"]
    zone, key = {"ADAPARL_TIME_ZONE": "UTC"}, {"ADAPARL_KEY": "5a" * 32}
    assert "openssl rand" in output(*command, status=1, env=zone)
    assert "ADAPARL_TIME_ZONE" in output(*command, status=1, env=key)
    services = json.loads(output(*command, env=zone | key))["services"]
    assert [name for name, found in services.items() if "ADAPARL_KEY" in found.get("environment", {})] == [
        "serve"
    ]
    assert not services["cloud"].get("volumes") and list(services["cloud"]["networks"]) == ["cloud"]
    # The listener that needs no login is bound to an address in another network than the cloud's.
    kafka = services["kafka"]
    assert kafka["networks"]["default"]["aliases"] == ["kafka-internal"] and not kafka["networks"]["cloud"]
    assert "INTERNAL://kafka-internal:" in kafka["environment"]["KAFKA_LISTENERS"]
    assert services["cloud"]["environment"]["ADAPARL_KAFKA__CLIENT__SASL__USERNAME"] == "cloud"
    for service in services.values():
        if service["image"].startswith("adaparl"):
            output(BINARY, *service["command"], "--help", env={})
