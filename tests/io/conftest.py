import pytest

from fmcore.io.observations import read_observations


@pytest.fixture
def read_seir(seir):
    return lambda source, **options: read_observations(source, seir.model.schema, **options)


@pytest.fixture
def read_content(read_seir, tmp_path):
    """Write text or bytes to a file, and read it as `seir` observations."""

    def read_content(content, name="observations.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_seir(tmp_path / name, **options)

    return read_content
