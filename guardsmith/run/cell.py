"""One cell of an ablation, as a process: python -m guardsmith.run.cell RECIPE OVERWRITE"""

import sys

from guardsmith.run import Run
from guardsmith.support.process import as_command

if __name__ == "__main__":
    with as_command():
        run = Run(sys.argv[1], {"overwrite": sys.argv[2]})
        run.train()
        run.evaluate()
