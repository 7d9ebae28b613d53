"""Where the shipped prompts and models are: beside the package in a checkout, inside it in a wheel."""

from pathlib import Path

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
