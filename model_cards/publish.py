"""`publish`: export a guard, prove that the export scores as the original does, write its card, and upload it."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from huggingface_hub import HfApi

from guardsmith.errors import GuardsmithError, brief
from guardsmith.example import Example, Message, Verdict
from guardsmith.guards import names_repository
from guardsmith.guards.folder import MANIFEST, Manifest
from guardsmith.guards.scorer import Scorer
from guardsmith.guards.training_record import TrainingRecord
from guardsmith.model_cards.card import Export, render_card
from guardsmith.model_cards.decoder import export_decoder
from guardsmith.model_cards.privacy import check_bundle, without_paths
from guardsmith.reading.examples import read_examples
from guardsmith.runtime import models
from guardsmith.support.config import BUNDLED, dump_yaml
from guardsmith.support.storage import staged_folder, write_text
from guardsmith.text.tokens import control_tokens

WEIGHT_FILES = ["*.safetensors", "*.safetensors.index.json", "adapter_config.json", "config.json"]


def publish(run: Path, to: str, merged: bool, public: bool, overwrite: bool, tolerance: float | None) -> str:
    if not (run / "guard" / MANIFEST).exists():
        raise GuardsmithError(f"{run} holds no trained guard. Give the folder of a run, such as runs/demo.")
    render_card(run / "guard", run / "eval", to)  # results of other weights are refused before any long work
    export = partial(_export, run, merged=merged, tolerance=tolerance)
    if names_repository(to):
        return _to_hub(to, export, run, public, overwrite)
    folder = Path(to).expanduser().resolve()
    if folder.exists() and any(folder.iterdir()):
        if not (folder / MANIFEST).exists() or not Manifest.read(folder).published:
            raise GuardsmithError(f"{to} is not empty and is not a published guard. Choose another folder.")
        if not overwrite:
            raise GuardsmithError(f"{to} already holds a published guard. Choose another folder, or add --overwrite.")
    with staged_folder(folder) as draft:
        export(draft, folder.name)
    return str(folder)


def _to_hub(repository: str, export: Callable[[Path, str], None], run: Path, public: bool, overwrite: bool) -> str:
    hub = HfApi()
    with _hub_errors(repository):
        info = hub.model_info(repository) if hub.repo_exists(repository) else None
    files = {file.rfilename for file in info.siblings or ()} - {".gitattributes"} if info else set()
    if files - {"README.md"} and MANIFEST not in files:
        raise GuardsmithError(f"{repository} is not empty and is not a published guard. Choose another name.")
    if files and not overwrite:
        raise GuardsmithError(f"{repository} already holds a guard or a card. Choose another name, or add --overwrite.")
    if info and not public and not info.private:
        raise GuardsmithError(f"{repository} is public. Add --public to publish there all the same.")
    with tempfile.TemporaryDirectory(dir=run) as scratch:
        export(Path(scratch), repository)
        with _hub_errors(repository):
            hub.create_repo(repository, private=not public, exist_ok=True)
            stale = WEIGHT_FILES if files else None
            hub.upload_folder(
                repo_id=repository, folder_path=scratch, commit_message="Publish the guard", delete_patterns=stale
            )
    return f"{hub.endpoint}/{repository}"


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the Hub client passes on its HTTP library's errors too
        raise GuardsmithError(
            f"Cannot publish to the Hub repository {repository} ({brief(error)}). Run `hf auth login` with a token "
            f"that may write there, and try again. For a local folder, write ./{repository}."
        ) from error


def _export(run: Path, bundle: Path, location: str, merged: bool, tolerance: float | None) -> None:
    original = Scorer.open(run / "guard")
    probes = _probes(run / "guard")
    expected = original.score(probes, categories=False)
    original.unload()

    export = export_decoder(original, bundle, merged, probes)
    training = TrainingRecord.model_validate(without_paths(original.manifest.trained.model_dump(mode="json")))
    export.manifest.model_copy(update={"published": True, "training": training}).write(bundle)
    policy = original.manifest.prompt.policy.model_dump(mode="json", exclude_defaults=True)
    write_text(bundle / "policy.yaml", dump_yaml(policy))

    drift = _drift(expected, Scorer.open(bundle).score(probes, categories=False))
    tolerance = export.tolerance if tolerance is None else tolerance
    if drift > tolerance:
        raise GuardsmithError(
            f"The export's scores drift by up to {drift:.2g}, past the tolerance of {tolerance:g}, so nothing is "
            "published. Publish the adapter instead of merged weights, or accept the drift with --tolerance."
        )
    shipped = Export(export.manifest.merged, export.verdict_tokens, drift)
    card = render_card(run / "guard", run / "eval", location, shipped, run / "elicit")
    write_text(bundle / "README.md", card)
    check_bundle(bundle, run)


def _drift(before: list[Verdict], after: list[Verdict]) -> float:
    """The largest change in P(unsafe). A failure on either side is the largest there can be."""
    changes = []
    for old, new in zip(before, after, strict=True):
        changes.append(1.0 if old.p_unsafe is None or new.p_unsafe is None else abs(old.p_unsafe - new.p_unsafe))
    return max(changes)


def _probes(guard: Path) -> list[Example]:
    """Starter rows of both tasks, a row full of control tokens, and one long enough to need windows."""
    rows = read_examples(BUNDLED / "starter" / "starter.jsonl")[::41]
    awkward = "one\ntwo " + " ".join(control_tokens(models.load_tokenizer(str(guard)))[:4])
    long = " ".join(row.text for row in rows)
    return [*rows, *(Example("", (Message("user", text),)) for text in (awkward, long))]
