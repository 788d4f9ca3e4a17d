"""The screening rule on four emulated cores: ours, other generators', and C written directly."""

import math
from dataclasses import replace
from pathlib import Path

import emlearn
import m2cgen
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture

from idiotlight_sim.backends.images import CORES
from measure import EXAMPLES, compiled_for, ours, table, theirs

SCALE = "(100.0f / 4095)"


def emlearn_source(problem):
    populations = problem.normal, problem.fault
    mixture = GaussianMixture(2, covariance_type="full")
    odds = math.exp(-problem.stakes.threshold)
    mixture.weights_ = np.array([1, odds]) / (1 + odds)
    mixture.means_ = np.array([p.mean for p in populations])
    mixture.covariances_ = np.array([p.cov for p in populations])
    mixture.precisions_cholesky_ = np.array([p.whitener.T for p in populations])
    return (
        emlearn.convert(mixture).save(name="model")
        + f"""
int decide(uint16_t x, uint16_t y) {{
    const float values[2] = {{ x * {SCALE}, y * {SCALE} }};
    float out[2];
    model_predict_log_proba(values, 2, out);
    return out[1] >= out[0];
}}"""
    )


def m2cgen_source(stage):
    form = stage.score.form.substitute(np.zeros(2), np.eye(2))
    model = LogisticRegression()
    model.coef_ = np.array([[*form.b, form.a[0, 0], 2 * form.a[0, 1], form.a[1, 1]]])
    model.intercept_, model.classes_ = np.array([form.c - stage.alarm]), np.array([0, 1])
    return (
        m2cgen.export_to_c(model)
        + f"""
#include <stdint.h>
int decide(uint16_t x, uint16_t y) {{
    const double u = x * {SCALE}, v = y * {SCALE};
    double features[5] = {{ u, v, u * u, u * v, v * v }};
    return score(features) >= 0;
}}"""
    )


def with_libc(core):
    """emlearn needs a C library, which the RISC-V compiler has only from picolibc."""
    if core.name != "rv32":
        return core
    libc = Path("/usr/lib/picolibc/riscv64-unknown-elf")
    if not libc.exists():
        raise SystemExit("emlearn on rv32 needs: sudo apt install picolibc-riscv64-unknown-elf")
    return replace(
        core,
        flags=(*core.flags, f"-I{libc}/include"),
        libraries=(f"-L{libc}/lib/rv32im/ilp32", "-lc", "-lgcc"),
    )


def main():
    columns = {}
    for core in CORES.values():
        compiled = compiled_for(EXAMPLES / "screening.toml", core)
        design = compiled.design
        found = {"idiotlight, bare rule": ours(core, compiled, "score")}
        for path in sorted((Path(__file__).parent / "baselines").glob("*.c")):
            found[f"`{path.name}`"] = theirs(core, compiled, path.read_text())[0]
        found["m2cgen"] = theirs(core, compiled, m2cgen_source(design.main))[0]
        found["emlearn"] = theirs(
            with_libc(core),
            compiled,
            emlearn_source(design.problem),
            [f"-I{emlearn.includedir}"],
        )[0]
        columns[f"{core.name} {core.unit}"] = found
    rows = [
        [name, *(f"{c[name].worst} / {c[name].flash}" for c in columns.values())] for name in found
    ]
    table("The screening rule: worst call / flash bytes", ["", *columns], rows)
