"""Results as JSON holds them."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """Infinity becomes null."""
    if hasattr(value, "__dataclass_fields__"):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
