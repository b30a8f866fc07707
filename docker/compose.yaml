# Neo4j with its Browser, and the netstore command. See docs/guides/store.md.
name: netstore

services:
  neo4j:
    image: neo4j:5.26.30-community
    ports:
      - "127.0.0.1:7474:7474"
      - "127.0.0.1:7687:7687"
    environment:
      NEO4J_AUTH: "neo4j/${NETSTORE_PASSWORD:?Set NETSTORE_PASSWORD to a password of at least 8 characters}"
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_bolt_telemetry_enabled: "false"
      # Releases since 2025 announce themselves on the network without these two. 5.26 does not know them,
      # and starts only if it may ignore unknown settings.
      NEO4J_dbms_fleet__manager_enabled: "false"
      NEO4J_server_fleet__discovery_enabled: "false"
      NEO4J_server_config_strict__validation_enabled: "false"
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
      NEO4J_db_checkpoint: "VOLUME"
      NEO4J_db_tx__log_rotation_retention__policy: "keep_none"
      NEO4J_server_memory_heap_max__size: "2g"
      NEO4J_server_memory_pagecache_size: "2g"
    volumes:
      - neo4j-data:/data
    healthcheck:
      test: ["CMD", "wget", "--quiet", "--spider", "http://localhost:7474"]
      interval: 3s
      retries: 40

  netstore:
    profiles: [command]
    build:
      context: ..
      dockerfile: docker/Dockerfile
    user: "${NETSTORE_UID:-1000}:${NETSTORE_GID:-1000}"
    environment:
      NETSTORE_URI: bolt://neo4j:7687
      NETSTORE_PASSWORD: "${NETSTORE_PASSWORD:?Set NETSTORE_PASSWORD to a password of at least 8 characters}"
    volumes:
      - "${NETSTORE_FILES:-..}:/data"
    depends_on:
      neo4j:
        condition: service_healthy

volumes:
  neo4j-data:
