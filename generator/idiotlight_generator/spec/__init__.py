"""The spec file: its types, its checks and its units."""

from .load import blaming, load_spec, parse_override
from .tables import Spec

__all__ = ["Spec", "blaming", "load_spec", "parse_override"]
