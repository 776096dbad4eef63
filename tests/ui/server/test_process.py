import subprocess
import sys

SCRIPT = """
import pandas as pd, pyarrow as pa
from tokviz.ui.server import process

process.tune()
column = pd.array(["0123456789"] * 100_000, "string[pyarrow]")
print(pa.system_memory_pool().bytes_allocated())
"""


def test_tables_take_their_memory_where_trim_can_give_it_back():
    assert int(subprocess.check_output([sys.executable, "-c", SCRIPT])) >= 1_000_000
