"""Moving networks into and out of Neo4j: reading, writing, appending and users' own queries."""
