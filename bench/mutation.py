"""Every mechanical change to the examples and goldens, through the check of `verify --headers`.

A mutant that passes is run again, by other means: on 300,000 aimed inputs, and over long lives.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from idiotlight_sim.backends.calls import Interface
from idiotlight_sim.backends.host import HostFirmware
from idiotlight_sim.checks.alike import first_difference, same_as_host
from measure import EXAMPLES, ROOT, table
from mutants import mutants
from problems import alarm_of

SPECS = [*EXAMPLES.glob("*.toml"), *(ROOT / "tests" / "golden").glob("*.toml")]


def fates(path):
    compiled = alarm_of(path).compiled
    design, api = compiled.alarm, compiled.interface

    def fate(mutant):
        what, files = mutant
        if failure := first_difference(design, api, files):
            return "do not compile" if "C compiler" in failure else "fail"
        other = HostFirmware(Interface(replace(api.headers, files=files), design.sensors))
        differs = same_as_host(design, compiled.host, other, 300_000).failure
        print(f"{'MISSED' if differs else 'no effect'}: {path.stem}: {what}", flush=True)
        return "pass, but differ" if differs else "pass, and change nothing"

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(fate, mutants(api.headers.files)))


def main():
    kinds = ["fail", "do not compile", "pass, and change nothing", "pass, but differ"]
    found = {path.stem: fates(path) for path in sorted(SPECS)}
    rows = [[name, len(each), *map(each.count, kinds)] for name, each in found.items()]
    table("Mutants", ["", "all", *kinds], rows)
