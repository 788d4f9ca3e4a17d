"""Headers with one mechanical change each: a comparison, a constant or a statement."""

import re

_SWAPS = {
    "<": ["<=", ">"],
    "<=": ["<", ">="],
    ">": [">=", "<"],
    ">=": [">", "<="],
    "==": ["!="],
    "!=": ["=="],
    "&&": ["||"],
    "||": ["&&"],
    "true": ["false"],
    "false": ["true"],
}
_TOKEN = r"(?<= )(?:[<>=!]=|[<>]|&&|\|\|)(?= )|\b(?:true|false)\b"
_NUMBER = r"(?<![\w.])\d+(?=U?\b)"
_STATEMENT = r"(?m)(?<=[;{}]\n) +(?:[\w>.-]+(?: =\s|\+\+|--|\()|\(void\)\w+\()[^;{]*;"


def _changes(text):
    """Where to cut, and what to put there. Comments and the preprocessor's tests are left alone."""
    code = re.sub(
        r"(?s)/\*.*?\*/|#(?:if|error|include)(?:\\\n|[^\n])*", lambda m: " " * len(m[0]), text
    )
    for found in re.finditer(_TOKEN, code):
        yield from ((found.span(), other) for other in _SWAPS[found[0]])
    for found in re.finditer(_NUMBER, code):
        yield found.span(), str(int(found[0]) + 1)
    for found in re.finditer(_STATEMENT, re.sub(r"(?m)^ +\n", lambda m: " " * len(m[0]), code)):
        yield found.span(), ""


def mutants(files):
    """Each as a description, and the files."""
    for name, text in files.items():
        for (start, end), instead in _changes(text):
            line = text.splitlines()[text.count("\n", 0, end)].strip()
            what = f"{' '.join(text[start:end].split())[-40:]!r} to {instead!r} in `{line}`"
            yield what, {**files, name: text[:start] + instead + text[end:]}
