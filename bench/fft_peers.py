"""Other libraries' FFTs, each followed by a Gaussian mixture: the usual way to hear a fault."""

import ctypes
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import emlearn
import numpy as np
from scipy.signal import windows
from sklearn.mixture import GaussianMixture

from equipment_trials import confirmed
from idiotlight_sim.backends.toolchain import shared_library, workspace

np.seterr(under="ignore")  # Importing emlearn makes it an error, which a mixture cannot avoid.
TWINS = Path(__file__).parent / "twins"
FRAME, BANDS, MOST_MODES, FOLDS = 256, 16, 4, 4
CMSIS_PARTS = [
    "CommonTables/arm_common_tables.c",
    "CommonTables/arm_const_structs.c",
    "BasicMathFunctions/arm_shift_q15.c",
    *(
        f"TransformFunctions/arm_{name}.c"
        for name in (
            "rfft_init_q15",
            "rfft_q15",
            "cfft_init_q15",
            "cfft_q15",
            "cfft_radix4_q15",
            "bitreversal",
            "bitreversal2",
        )
    ),
]


@dataclass
class Peer:
    name: str
    source: str
    flags: list[str]

    @cached_property
    def library(self):
        folder = workspace({"peer.c": self.source})
        return ctypes.CDLL(str(shared_library(["peer.c"], folder, [*self.flags, "-O2", "-lm"])))

    def levels(self, wave, window, gain):
        """For each window, the logarithm of the power in equal bands, by the peer's own C."""
        frames = wave[: len(wave) // window * window].reshape(-1, FRAME)
        frames = (frames - frames.mean(axis=1, keepdims=True)) * windows.hann(FRAME, sym=False)
        frames = np.clip(np.rint(frames * gain), -32768, 32767).astype(np.int16)
        out = np.zeros((len(frames), FRAME // 2), np.float32)
        self.library.powers(frames.ctypes, len(frames), out.ctypes)
        return np.log(1 + out.reshape(-1, window // FRAME, BANDS, FRAME // 2 // BANDS).sum((1, 3)))

    def fitted(self, runs, window):
        """As our rule is: just dark on held-out logs, and lit by two windows in a row."""
        gain = 2**14 / max(np.abs(run - run.mean()).max() for run in runs)
        levels = [self.levels(run[:, 0], window, gain) for run in runs]
        rows = np.vstack(levels)

        def mixture(these, modes):
            return GaussianMixture(modes, random_state=0, reg_covar=1e-4).fit(these)

        model = min((mixture(rows, n + 1) for n in range(MOST_MODES)), key=lambda m: m.bic(rows))
        fold = np.concatenate([np.arange(len(own)) * FOLDS // len(own) for own in levels])
        least = min(
            mixture(rows[fold != n], model.n_components).score_samples(rows[fold == n]).min()
            for n in range(FOLDS)
        )

        def alarms(wave):
            on = confirmed(model.score_samples(self.levels(wave[:, 0], window, gain)) < least)
            # A verdict comes with a window's last sample, and stands until the next.
            return np.r_[np.zeros(window - 1, bool), np.repeat(on, window)][: len(wave)]

        return alarms


def cmsis():
    """Its C comes in the source package of its makers' Python wrapper."""
    folder = workspace({})
    download = ["download", "--quiet", "--no-deps", "--no-binary", "cmsisdsp", "cmsisdsp"]
    subprocess.run([sys.executable, "-m", "pip", *download], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("cmsisdsp-*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    root = next(folder.glob("cmsisdsp-*/"))
    flags = [f"-I{root / 'Include'}", f"-I{root / 'PrivateInclude'}", "-fdata-sections"]
    # That macro stands in for CMSIS-Core. A Cortex-M0 has no DSP instructions that it would add.
    flags += ["-D__GNUC_PYTHON__", *(str(root / "Source" / part) for part in CMSIS_PARTS)]
    return Peer("CMSIS-DSP's Q15 FFT", (TWINS / "fft_cmsis.c").read_text(), flags)


def emlearn_fft():
    flags = [f"-I{emlearn.includedir}", "-fdata-sections"]
    return Peer("emlearn's FFT", (TWINS / "fft_emlearn.c").read_text(), flags)
