"""The private Neo4j: installing, starting, stopping and backing it up."""
