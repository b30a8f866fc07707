"""The jars of each Neo4j release that the private server can run, as lines of SHA-256 and repository path."""
