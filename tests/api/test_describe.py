import io

from tests.data.flagged_table import FLAGGED_TABLE


def test_descriptions_are_encodable_as_cp1252(seir):
    draws, console = seir.sample(FLAGGED_TABLE, 5), io.TextIOWrapper(io.BytesIO(), "cp1252")
    print(seir, draws, draws.summary(), file=console, flush=True)
    assert b"64 -> " in console.buffer.getvalue()
