from pathlib import Path

import fmcore


def assert_no_local_paths(path):
    content = path.read_bytes()
    assert b"site-packages" not in content
    assert bytes(Path(fmcore.__file__).parent) not in content
