"""The compiled firmware in the loop with a model of the plant. The numbers are illustrative.

A motor's fan blocks after five minutes. The alarm cuts the power, and the winding cools again.
"""

from pathlib import Path

import numpy as np

import idiotlight

firmware = idiotlight.load(Path(__file__).with_name("motor.toml"))
noise = np.random.default_rng(0)
temperature = peak = 68.0
cut_at = None

for second in range(900):
    heating = 0.4 if cut_at is None else 0.0
    cooling = (temperature - 25) * (0.0093 if second < 300 else 0.003)
    temperature += heating - cooling
    peak = max(peak, temperature)
    reading = firmware.step(temperature + noise.normal(0, 1))
    if reading.level == idiotlight.Level.ALARM and cut_at is None:
        cut_at = second

print(f"The fan blocked at 300 s, the power was cut at {cut_at} s, and the peak was {peak:.0f} C.")
