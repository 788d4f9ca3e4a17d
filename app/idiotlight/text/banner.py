"""What a header starts with: all that its reviewer needs in order to sign it."""

from importlib.metadata import version

from idiotlight_generator.model.design import Wiring

from ..results import Solved, SolvedRules
from .designs import plain_words


def banner(design: Wiring, result: Solved | SolvedRules) -> list[str]:
    """The rest of its first line, and then its paragraphs."""
    parts = (
        f"{heading} {text}" if heading in ("Alarm", "Warning") else text
        for heading, text in plain_words(result)
        if heading != "Read"
    )
    return [f", from {design.spec.path.name} by idiotlight {version('idiotlight')}.", *parts]
