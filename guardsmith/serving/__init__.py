"""A guard behind HTTP: its routes, a fair scheduler, and metrics."""

from guardsmith.serving.app import create_app
from guardsmith.serving.scheduler import Limits

__all__ = ["Limits", "create_app"]
