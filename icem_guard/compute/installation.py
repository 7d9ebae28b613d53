"""icem-guard-lite is this same code without the libraries that build, train or run pretrained models."""

from importlib.util import find_spec

from icem_guard.errors import ICEMError

INSTALL_IN_FULL = (
    "Install icem-guard in place of icem-guard-lite: `pip uninstall icem-guard-lite`, "
    "then `pip install .` in a clone."
)


def is_light() -> bool:
    # An application may have one of these for reasons of its own.
    return not all(map(find_spec, ("torch", "transformers", "sentence_transformers", "peft")))


def require_full(doing: str, way_round: str | None = None) -> None:
    """`way_round` is what to run under the full package, so that the light one can do without it."""
    if is_light():
        mend = f"Where icem-guard is installed, {way_round}." if way_round else INSTALL_IN_FULL
        raise ICEMError(f"{doing} needs the full package, icem-guard. {mend}")
