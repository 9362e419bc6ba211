"""From a guard's manifest to the two things that its family provides for scoring."""

from pathlib import Path

from guardsmith.guards.folder import Manifest
from guardsmith.runtime.network import Network
from guardsmith.text.windows import Windows


def open_network(manifest: Manifest, folder: Path | None) -> tuple[Windows, Network]:
    """With no folder, the untuned base. Each family's libraries are imported only when it is asked for."""
    from guardsmith.runtime import models
    from guardsmith.runtime.decoder import DecoderNetwork
    from guardsmith.text.prompt import Renderer

    weights, adapter = manifest.model, folder
    if manifest.merged:
        weights, adapter = weights.model_copy(update={"base": str(folder)}), None
    tokenizer = models.load_tokenizer(str(folder)) if folder else models.load_tokenizer(weights.base, weights.revision)
    renderer = Renderer(manifest.prompt, tokenizer)
    return renderer, DecoderNetwork(weights, adapter, renderer, manifest.codes)
