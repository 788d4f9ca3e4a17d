"""What a header starts with: all that its reviewer needs in order to sign it."""

from importlib.metadata import version

from idiotlight_generator.model.design import Design

from ..results import Solved
from .verdict import verdict


def banner(design: Design, result: Solved) -> list[str]:
    """The rest of its first line, and then its paragraphs."""
    parts = (text for heading, text in verdict(result) if heading not in ("Read", "Note"))
    return [f", from {design.spec.path.name} by idiotlight {version('idiotlight')}.", *parts]
