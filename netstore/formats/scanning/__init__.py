"""Cutting files and lazy frames into blocks, each of which the usual readers can take by itself."""
