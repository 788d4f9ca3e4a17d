"""Random specs, each held to what the manual promises.

Solved rules are held to the safe defaults in tests/sweep_rules.py. Rule sets are held to the oracle
in tests/fail_safe_oracle.py, and those with any chain of signals to the float reference. Rules that
are solved from the logs of a plant are held to tests/sweep_plants.py.
"""

import random
import re
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import sweep_plants
from fail_safe_lives import random_setup
from fail_safe_oracle import Breach
from idiotlight_generator.common.errors import InputError
from idiotlight_sim.checks.sequences import check_sequences
from measure import table
from problems import alarm_of, random_rules
from sweep_rules import judged
from test_fail_safe_properties import check

SAMPLES = 12_000


def lived(seed):
    try:
        check(random_setup(random.Random(seed)), seed, SAMPLES)
    except Breach as breach:
        return "built", [str(breach)]
    return "built", []


def cross_checked(seed):
    try:
        compiled = alarm_of(random_rules(seed)).compiled
    except InputError as error:
        return "refused", [str(error)] if "C compiler" in str(error) else []
    failure = check_sequences(compiled.plan, compiled.host).failure
    return "built", [failure] if failure else []


def never_blind(seed):
    with tempfile.TemporaryDirectory() as folder:
        return "built", sweep_plants.judged(seed, Path(folder))


def sweep(count, title, trial):
    with ProcessPoolExecutor(2) as pool:
        results = list(pool.map(trial, range(count)))
    outcomes = Counter(re.sub(r"\d[\d.e+-]*", "N", outcome)[:90] for outcome, _ in results)
    broken = [
        (f"seed {seed}", "; ".join(found)) for seed, (_, found) in enumerate(results) if found
    ]
    rows = [*outcomes.most_common(), ("breaches", len(broken)), *broken]
    table(f"{count} {title}", ["", "count"], rows)


def main():
    sweep(80, "plants", never_blind)
    sweep(300, "solved rules", judged)
    sweep(100, "rule sets, through random lives", lived)
    sweep(100, "rule sets with signals, against the float reference", cross_checked)
