import os
import subprocess
import sys

import pytest
import torch

STAGE = """
import pathlib
from guardsmith.support.stage import stage
with stage(pathlib.Path("run"), "train"):
    import torch
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere torch has another OpenMP")
@pytest.mark.parametrize(("asked", "spins"), [({}, "1000"), ({"OMP_WAIT_POLICY": "passive"}, "0")])
def test_waiting_threads_soon_give_up_their_core_unless_the_user_says_otherwise(asked, spins):
    variables = {name: value for name, value in os.environ.items() if name != "GOMP_SPINCOUNT"}
    variables |= asked | {"OMP_DISPLAY_ENV": "verbose"}
    done = subprocess.run([sys.executable, "-c", STAGE], env=variables, capture_output=True, text=True, check=True)
    assert f"GOMP_SPINCOUNT = '{spins}'" in done.stderr


SHAPES = """
import torch
from guardsmith.runtime.decoder.linear import OneDnnLinear
from guardsmith.support.process import set_torch_variables
set_torch_variables()
layer = OneDnnLinear(8, 8).requires_grad_(False)
for rows in [*range(2, 302), 301, 2]:
    layer(torch.zeros(rows, 8))
"""


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
def test_the_kernels_of_old_shapes_are_let_go():
    variables = {name: value for name, value in os.environ.items() if not name.endswith("CACHE_CAPACITY")}
    variables["ONEDNN_VERBOSE"] = "profile_create"
    done = subprocess.run([sys.executable, "-c", SHAPES], env=variables, capture_output=True, text=True, check=True)
    built = [line for line in done.stdout.splitlines() if "create:cache_miss" in line and "reorder" not in line]
    assert len(built) == 301  # the latest shape is remembered, and the first is built again
