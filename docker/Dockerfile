# The netstore command, for use beside the Neo4j of compose.yaml. Build it from the repository's root.
FROM python:3.13-slim

RUN --mount=type=bind,target=/source pip install --no-cache-dir /source

# Compiled kernels and fonts are cached where any user may write, since the container may run as the host's.
ENV HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["netstore"]
CMD ["--help"]
