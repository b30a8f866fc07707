import neo4j
import pytest

from netstore.store import Store


@pytest.fixture
def private(server):
    """A store on the private server, for tests that harm or reconfigure it."""
    with Store(home=server.home) as store:
        yield store


@pytest.fixture
def raw(server):
    """Cypher from another client, which does none of netstore's checks or cleaning. Returns rows as lists."""

    def run(cypher, **parameters):
        with neo4j.GraphDatabase.driver(server.uri, auth=("neo4j", server.password)) as driver:
            return [record.values() for record in driver.execute_query(cypher, parameters).records]

    return run
