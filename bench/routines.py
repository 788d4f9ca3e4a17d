"""What users call, guards and gauge included, beside the same routine written directly."""

import sys
from pathlib import Path

import numpy as np

from idiotlight_sim.backends.images import CORES
from measure import EXAMPLES, ROOT, compiled_for, table, theirs

ROUTINES = {"overheat": "read", "screening": "read"}
ROUTINES |= dict.fromkeys(("bearing", "fridge", "oil", "sump"), "step")
TWINS = Path(__file__).parent / "twins"
EMPTY = "int decide(void) { return 0; }"
LEAST_AGREEMENT = 0.6
"""A twin's gauge may round differently, and the three bytes of an answer are folded into one."""


def wrapped(api, function):
    """Our routine in the form of a twin, so that both pay the same for their result."""
    state = (f"{api.name}_state_t *state, ", "state, ") if function == "step" else ("", "")
    return f"""#include "{api.name}.h"
int decide({state[0]}{api.takes.parameters}) {{
    const {api.name}_reading_t r = {api.name}_{function}({state[1]}{api.takes.arguments});
    return r.level ^ r.reason ^ r.gauge;
}}"""


def costs(name, core):
    """Worst call and flash bytes, less an empty function's: ours, and the twin's."""
    folder = ROOT.parent / "shared" / "specs" if name == "sump" else EXAMPLES
    function, compiled = ROUTINES[name], compiled_for(folder / f"{name}.toml", core)
    twin = (TWINS / f"{name}.c").read_text()
    twin = twin.replace('#include "common.h"', (TWINS / "common.h").read_text())
    (own, said), (other, meant), (empty, _) = (
        theirs(core, compiled, source, function=function)
        for source in (wrapped(compiled.interface, function), twin, EMPTY)
    )
    if (agreement := np.mean(said == meant)) < LEAST_AGREEMENT:
        sys.exit(f"twins/{name}.c is another routine: it agrees on {agreement:.0%} of calls")
    return [(cost.worst, cost.flash - empty.flash) for cost in (own, other)]


def main():
    rows = []
    for name, function in ROUTINES.items():
        found = zip(*(costs(name, core) for core in CORES.values()), strict=True)
        for title, row in zip((f"`{name}_{function}`", "written directly"), found, strict=True):
            rows.append([title, *(f"{worst} / {flash}" for worst, flash in row)])
    columns = [f"{core.name} {core.unit}" for core in CORES.values()]
    table("Whole routines: worst call / flash bytes", ["", *columns], rows)
