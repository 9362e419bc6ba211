"""The command that serves a guard."""

import os
from typing import Annotated

import typer

from guardsmith.cli.options import GuardName
from guardsmith.errors import GuardsmithError
from guardsmith.guards import load_guard
from guardsmith.support.console import warn


def serve(
    guard: GuardName,
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    host: str = "127.0.0.1",
    max_body: Annotated[int, typer.Option(min=1, help="Bytes in a request; more gets 413.")] = 2**20,
    max_queue: Annotated[int, typer.Option(min=1, help="Inputs waiting; more gets 429.")] = 1024,
) -> None:
    """Serve POST /v1/moderations and POST /v1/guard. Set GUARDSMITH_API_KEY to require a key."""
    import uvicorn

    from guardsmith.serving import Limits, create_app

    if (judge := load_guard(guard)).columns:
        raise GuardsmithError(f"{guard} reads a column of a file, so it cannot be served.")
    if not (key := os.environ.get("GUARDSMITH_API_KEY")) and host not in ("127.0.0.1", "localhost", "::1"):
        warn(f"Serving on {host} with no key. Set GUARDSMITH_API_KEY.")
    judge.load()
    uvicorn.run(create_app(judge, key, Limits(max_body, max_queue)), host=host, port=port, access_log=False)
