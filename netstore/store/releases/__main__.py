"""Write a release's list of jars: `python -m netstore.store.releases VERSION`."""

import hashlib
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jgo
from jgo.constants import MAVEN_CENTRAL_URL
from jgo.maven import Artifact
from jgo.util import http


def pinned(artifact: Artifact) -> str:
    """An artifact's line, once its bytes agree with the digest that its makers published."""
    path = "/".join([*artifact.groupId.split("."), artifact.artifactId, artifact.version, artifact.filename])
    content = http.get(f"{MAVEN_CENTRAL_URL}/{path}", timeout=60).content
    published = http.get(f"{MAVEN_CENTRAL_URL}/{path}.sha1", timeout=60).text
    if hashlib.sha1(content).hexdigest() not in published.lower():
        sys.exit(f"{path} does not match its published SHA-1.")
    return f"{hashlib.sha256(content).hexdigest()}  {path}\n"


version = sys.argv[1]
jars = [artifact for artifact in jgo.resolve(f"org.neo4j:neo4j:{version}") if artifact.packaging == "jar"]
with ThreadPoolExecutor(8) as pool:
    Path(__file__).with_name(f"{version}.sha256").write_text("".join(pool.map(pinned, jars)))
