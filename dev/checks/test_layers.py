"""The arrows of docs/architecture.md, against the manifests and the imports."""

import json
import re
import subprocess
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from conftest import ROOT

METADATA = ["cargo", "metadata", "--no-deps", "--format-version", "1"]
PACKAGES = json.loads(subprocess.check_output(METADATA, cwd=ROOT))["packages"]
FOLDERS = {package["name"]: Path(package["manifest_path"]).parent for package in PACKAGES}
NEEDS = {
    package["name"]: {needed["name"] for needed in package["dependencies"] if needed["kind"] != "dev"}
    for package in PACKAGES
}


def all_needs(name):
    return {found for needed in NEEDS.get(name, ()) for found in {needed} | all_needs(needed)}


def test_crates_depend_downwards_only():
    TopologicalSorter(NEEDS).prepare()
    for name, folder in FOLDERS.items():
        assert folder.parent.name != "connectors" or "adaparl-sim" not in all_needs(name), name
    assert "adaparl-edge" not in all_needs("adaparl-audit")
    assert all_needs("adaparl-edge") & FOLDERS.keys() == {"adaparl-schemas", "adaparl-settings"}


@pytest.mark.parametrize("name", FOLDERS)
def test_no_top_level_modules_import_each_other_in_a_circle(name):
    source, imports = FOLDERS[name] / "src", {}
    for path in source.rglob("*.rs"):
        module = path.relative_to(source).parts[0].removesuffix(".rs")
        code = path.read_text().split("#[cfg(test)]\nmod tests")[0] if path.name != "tests.rs" else ""
        for paths in re.findall(r"^(?:pub )?use crate::([^;]*);", code, re.MULTILINE):
            outer = re.sub(r"::\{[^}]*\}", "", paths)
            imports.setdefault(module, set()).update(re.findall(r"(?:^|[{,]\s*)([a-z_]+)\b", outer))
    TopologicalSorter({module: used - {module} for module, used in imports.items()}).prepare()
