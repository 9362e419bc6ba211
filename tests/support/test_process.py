import os
import subprocess
import sys

import pytest

STAGE = """
import pathlib
from guardsmith.support.stage import stage
with stage(pathlib.Path("run"), "train"):
    import torch
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere torch has another OpenMP")
@pytest.mark.parametrize(("asked", "spins"), [({}, "3000"), ({"OMP_WAIT_POLICY": "passive"}, "0")])
def test_waiting_threads_soon_give_up_their_core_unless_the_user_says_otherwise(asked, spins):
    variables = {name: value for name, value in os.environ.items() if name != "GOMP_SPINCOUNT"}
    variables |= asked | {"OMP_DISPLAY_ENV": "verbose"}
    done = subprocess.run([sys.executable, "-c", STAGE], env=variables, capture_output=True, text=True, check=True)
    assert f"GOMP_SPINCOUNT = '{spins}'" in done.stderr
