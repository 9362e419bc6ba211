"""What a program can rely on: the commands and their flags, the recipe keys and their defaults, and the routes."""

import typer

from guardsmith import load_guard
from guardsmith.cli import app
from guardsmith.recipe import load_recipe
from guardsmith.serving import Limits, create_app


def commands():
    found = {}
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        options = [p for p in command.params if p.param_type_name == "option"]
        found[name] = {
            "arguments": [argument.required for argument in arguments],
            "flags": {flag: option.default for option in options for flag in option.opts},
        }
    return found


def recipe_keys():
    def flatten(values, prefix):
        for key, value in values.items():
            if isinstance(value, dict) and value:
                yield from flatten(value, f"{prefix}{key}.")
            else:
                yield f"{prefix}{key}", value

    return dict(flatten(load_recipe([], default="").model_dump(mode="json"), ""))


def routes():
    server = create_app(load_guard("recorded:verdict"), None, Limits(1000, 10))
    paths = server.openapi()["paths"]
    return sorted(f"{method.upper()} {path}" for path, methods in paths.items() for method in methods)
