"""The command line. It imports each stage only when asked for it, so that the light commands never load torch."""

from collections.abc import Sequence

import typer

from guardsmith.cli import demo, evaluation, files, playground, review, serve, training
from guardsmith.support.process import as_command

app = typer.Typer(
    help="Build and evaluate guard models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("inspect")(files.inspect)
app.command("dedup")(files.dedup)
app.command("review")(review.review)
app.command("prepare")(training.prepare)
app.command("train")(training.train)
app.command("calibrate")(training.calibrate)
app.command("score")(files.score)
app.command("eval")(evaluation.evaluate)
app.command("demo")(demo.demo)
app.command("compare")(evaluation.compare)
app.command("elicit")(evaluation.elicit)
app.command("audit")(evaluation.audit)
app.command("ablate")(training.ablate)
app.command("publish")(training.publish)
app.command("relocate")(training.relocate)
app.command("serve")(serve.serve)
app.command("playground")(playground.playground)


def main(arguments: Sequence[str] | None = None) -> None:
    with as_command():
        app(arguments, prog_name="guardsmith")
