import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import bdx_prep.cli
import bdx_train.cli

ROOT = Path(__file__).parents[1]
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


@pytest.mark.parametrize("service", ["prep", "prep-cluster", "train", "train-cpu", "spdsan"])
def test_a_services_command_parses(service):
    program, name, *words = shlex.split(re.sub(r"\$\{\w+:-\}", "", SERVICES[service]["command"]))
    group = {"bdx-prep": bdx_prep.cli.main, "bdx-train": bdx_train.cli.main}[program]
    given = group.get_command(group.context_class(group), name).make_context(name, list(words)).params
    assert [str(given[flag.removeprefix("--")]) for flag in words[::2]] == words[1::2]


def test_up_needs_no_gpu():
    started = {name for name, service in SERVICES.items() if "profiles" not in service}
    with_gpu = {name for name, service in SERVICES.items() if "resources" in service.get("deploy", {})}
    assert started == {"prep", "train"}
    assert with_gpu == {"spdsan"}
    assert "cuda" not in SERVICES["train"]["command"]


def test_the_cluster_listens_only_on_a_loopback_of_its_own():
    assert not any("ports" in service for service in SERVICES.values())
    assert "network_mode" not in SERVICES["scheduler"]
    for name in ("worker", "prep-cluster"):
        assert SERVICES[name]["network_mode"] == "service:scheduler"
        assert "tcp://127.0.0.1:8786" in SERVICES[name]["command"].split()
    for name in ("scheduler", "worker"):
        assert "--host 127.0.0.1 " in SERVICES[name]["command"]
        assert "--dashboard-address 127.0.0.1:" in SERVICES[name]["command"]


@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs Linux's setpriv")
def test_the_entrypoint_gives_up_new_privileges(tmp_path):
    command = ["sh", ROOT / "docker/entrypoint.sh", "setpriv", "--dump"]
    assert "no_new_privs: 1" in subprocess.check_output(command, cwd=tmp_path, text=True)


@pytest.mark.parametrize(
    ("targets", "extras"), [(["pipeline"], ["cluster", "formats"]), (["pipeline", "trainer"], ["train"])]
)
def test_the_pins_meet_the_projects_requirements(targets, extras):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = [line for name in targets for line in (ROOT / f"docker/requirements-{name}.txt").read_text().splitlines()]
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    texts = project["dependencies"] + [text for extra in extras for text in project["optional-dependencies"][extra]]
    for wanted in map(Requirement, texts):
        assert pins.get(canonicalize_name(wanted.name), "0") in wanted.specifier, f"{wanted}: run docker/pin.py"
    assert ("torch" in pins) == ("train" in extras)
