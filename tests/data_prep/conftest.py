from pathlib import Path

import pytest

from tests import tiny
from tests.data_prep.prepared import Prepared


@pytest.fixture
def prepare(cli):
    def run(rows, *arguments):
        tiny.write_rows(Path("my.csv"), rows)
        ran = cli("prepare", "recipe=demo", "data.sources=[my.csv]", "output_dir=run", "overwrite=true", *arguments)
        assert ran.status == 0, ran.err
        return Prepared("run")

    return run
