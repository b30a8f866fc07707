"""What can be checked of the Docker files without an engine."""

import tomllib
from pathlib import Path

import yaml

from netstore.store.server import launch
from netstore.store.server.installation import DEFAULT_VERSION

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker" / "compose.yaml").read_text())["services"]


def test_neo4j_is_as_private_as_the_private_server():
    neo4j = SERVICES["neo4j"]
    assert neo4j["image"] == f"neo4j:{DEFAULT_VERSION}-community"
    assert all(port.startswith("127.0.0.1:") for port in neo4j["ports"])
    assert neo4j["environment"]["NEO4J_AUTH"].startswith("neo4j/${NETSTORE_PASSWORD:?")
    for setting in (*launch.NO_REPORTING, *launch.NO_ANNOUNCING):
        assert neo4j["environment"]["NEO4J_" + setting.replace("_", "__").replace(".", "_")] == "false"


def test_the_build_is_sent_all_that_the_wheel_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    sent = (ROOT / "docker" / "Dockerfile.dockerignore").read_text().splitlines()
    assert {f"!{path}" for path in ("pyproject.toml", project["project"]["readme"], *packages)} <= set(sent)
