"""Where the shipped prompts and models are: beside the package in a checkout, inside it in a wheel."""

import logging
from pathlib import Path

logger = logging.getLogger(__name__)

_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

PROMPTS = _ROOT / "prompts"
MODELS = _ROOT / "models"
MANIFEST_FILE = "icem.json"
TASK_FILE = "task.yaml"
POLICY_FILE = "policy.yaml"


def shipped_tasks() -> list[str]:
    return sorted(path.parent.name for path in MODELS.glob(f"*/{TASK_FILE}"))


def shipped_models() -> list[str]:
    return sorted(path.parent.name for path in MODELS.glob(f"*/{MANIFEST_FILE}"))


def own_or_shipped(name: str) -> Path:
    """The folder for a shipped name. A saved model of that name in the working folder comes first."""
    own, shipped = Path(name), MODELS / name
    if not (own / MANIFEST_FILE).is_file() or own.resolve() == shipped.resolve():
        return shipped
    logger.warning("Using your own ./%s, not the shipped '%s', which is in %s.", name, name, shipped)
    return own
