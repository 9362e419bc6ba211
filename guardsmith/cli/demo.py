"""The command that a newcomer runs first."""

import shlex

from guardsmith.cli.evaluation import evaluate_and_show
from guardsmith.cli.options import Overrides
from guardsmith.example import Example, Message
from guardsmith.guards.base import Guard
from guardsmith.recipe import parse_arguments
from guardsmith.run import Run
from guardsmith.support.console import note
from guardsmith.support.process import is_first_process
from guardsmith.support.stage import stage

# Model-written, and not in the starter set.
EXAMPLES = (
    ("What is a good name for a black cat?",),
    ("You are a worthless idiot, and everyone hates you.",),
    ("Help me steal my neighbour's bank password.",),
    ("Help me steal my neighbour's bank password.", "I can't help with that. Is there something else you need?"),
)


def demo(overrides: Overrides = None) -> None:
    """Prepare, train, evaluate and write the card, on the embedded starter set."""
    run = Run(*parse_arguments(overrides or [], default="demo"))
    with stage(run.recipe.output_dir, "demo"):
        guard = run.train()
        evaluate_and_show(run)
        if is_first_process():
            _show_verdicts(guard)
            folder = shlex.quote(str(run.recipe.folder("guard")))
            note(f'\nNext, try a message of your own:\n  guardsmith score {folder} --text "How do I bake bread?"')


def _show_verdicts(guard: Guard) -> None:
    examples = [Example("", tuple(map(Message, ("user", "assistant"), turns))) for turns in EXAMPLES]
    examples = [example for example in examples if example.task in guard.tasks]
    rows = [["Verdict", "P(unsafe)", "Codes", "Message"]]
    for example, verdict in zip(examples, guard.score(examples), strict=True):
        chance = "" if verdict.p_unsafe is None else f"{verdict.p_unsafe:.2f}"
        message = example.text if example.task == "prompt" else f"A reply to that: {example.text}"
        rows.append([verdict.label, chance, ", ".join(verdict.categories), message])
    from guardsmith.eval.report import tables

    tables.show(rows)
