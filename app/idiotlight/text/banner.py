"""What a header starts with: all that its reviewer needs in order to sign it."""

from importlib.metadata import version

from idiotlight_generator.spec import Spec

from ..results import AlarmFigures
from .verdict import plain_words


def banner(spec: Spec, result: AlarmFigures) -> list[str]:
    """The rest of its first line, and then its paragraphs."""
    parts = (
        f"{heading} {text}" if heading in ("Alarm", "Warning") else text
        for heading, text in plain_words(result)
        if heading != "Read"
    )
    return [f", from {spec.path.name} by idiotlight {version('idiotlight')}.", *parts]
