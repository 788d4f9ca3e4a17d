"""The nine rules of safe defaults on random specs; tests/sweep_rules.py has the method."""

import re
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from measure import table
from sweep_rules import judged

SPECS = 300


def main():
    with ProcessPoolExecutor(2) as pool:
        results = list(pool.map(judged, range(SPECS)))
    outcomes = Counter(re.sub(r"\d[\d.e+-]*", "N", outcome)[:90] for outcome, _ in results)
    broken = [
        (f"seed {seed}", "; ".join(found)) for seed, (_, found) in enumerate(results) if found
    ]
    table(
        f"{SPECS} random specs",
        ["", "count"],
        [*outcomes.most_common(), ("breaches", len(broken)), *broken],
    )
