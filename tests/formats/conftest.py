import pytest

import netstore


@pytest.fixture
def read(tmp_path):
    """Save text or bytes under a name, and read that file."""

    def saved(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return netstore.read(tmp_path / name, **options)

    return saved
