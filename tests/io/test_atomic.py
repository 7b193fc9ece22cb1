import pytest

from fmcore.io.atomic import write_atomically


def test_interrupted_write_preserves_existing_file(tmp_path):
    (path := tmp_path / "model.fm").write_text("original")
    with pytest.raises(KeyboardInterrupt), write_atomically(path) as file:
        file.write(b"partial")
        file.flush()
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "original"
