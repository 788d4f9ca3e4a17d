"""`save` and `restore`. The bytes are users' data, so those written out here must open for ever."""

import binascii
import zlib

import numpy as np
import pytest

import idiotlight
from c_programs import need
from idiotlight import Level, Reason
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.backends.cores import CoreFirmware
from idiotlight_sim.backends.images import CORES
from problems import EXAMPLES, alarm_of, example, lone, stated

FRIDGE = EXAMPLES / "fridge.toml"
LEARNER = stated(above=20, watch="off") | {
    "signal": [{"name": "off", "baseline": {"of": "v", "learn": 10}}]
}
LATCHING = lone(stream={"sample_rate": 1, "latch": True, "persist": True, "lamp_test": 0})

VERSION_1 = {
    "a fridge whose warm rule is latched, with door disabled": (
        "011900235d1a91d6c8f598011b777754e50100447ca3a20106516600000000900000000001000000"
        "0000030001010501000001000100000301c0983f"
    ),
    "a unit that has learned a level of 300": (
        "011b0035c622e03ccc43d901002652838909018025000000000000dc5d0000000000000000000000"
        "000000010000000000b80b2c012c01802500000a0000010100009bd5"
    ),
    "a latched alarm that is one rule": (
        "010d00a122b2a8ccacd84601112d4e00000000930d0000000100000000020301ff010301ff6208"
    ),
}


def test_bytes_of_the_first_version_still_restore():
    latched, learned, alone = map(bytes.fromhex, VERSION_1.values())
    fridge, learner, oil = map(idiotlight.load, (FRIDGE, LEARNER, LATCHING))
    assert fridge.restore(latched) and learner.restore(learned) and oil.restore(alone)
    assert fridge.run([9] * 5).active.tolist() == [fridge.rules.warm] * 5
    assert learner.run([305]).signals["off"].tolist() == [5]
    assert oil.latest().level == oil.run([60] * 99).level[-1] == Level.ALARM


def test_the_bytes_are_laid_out_as_the_manual_says():
    saved, seed = idiotlight.load(FRIDGE).save(), zlib.crc32(b"fridge") & 0xFFFF
    lasting = int.from_bytes(saved[1:3], "little")
    assert (saved[0], lasting) == (1, 7 + 3 * 6)
    assert saved[7:12] == zlib.crc32(b"rule warm").to_bytes(4, "little") + b"\x01"
    for end in (lasting, len(saved) - 2):
        assert saved[end : end + 2] == binascii.crc_hqx(saved[:end], seed).to_bytes(2, "little")


def test_sleeping_between_every_two_samples_changes_nothing():
    """`restore` is given wiped memory."""
    fridge, levels = idiotlight.load(FRIDGE), []
    for _ in range(125):
        levels.append(fridge.step(9).level)
        saved = fridge.save()
        fridge.reset()
        assert fridge.restore(saved)
    assert levels.index(Level.ALARM) + 1 == 120


@pytest.mark.parametrize("spec", [FRIDGE, LEARNER, LATCHING], ids=["fridge", "learner", "lone"])
def test_erased_bytes_and_every_flipped_bit_are_refused(spec):
    device = idiotlight.load(spec)
    device.run([100] * 130)
    saved = device.save()
    flipped = (
        (int.from_bytes(saved) ^ 1 << bit).to_bytes(len(saved)) for bit in range(8 * len(saved))
    )
    for damaged in (bytes(len(saved)), b"\xff" * len(saved), *flipped):
        assert not device.restore(damaged) and device.latest().level == Level.UNKNOWN
    assert device.restore(saved) and device.latest().level != Level.UNKNOWN


def test_another_alarms_bytes_are_refused():
    assert not idiotlight.load(FRIDGE, overrides={"name": "freezer"}).restore(
        idiotlight.load(FRIDGE).save()
    )


def test_a_latch_outlives_a_retuning_and_evidence_does_not():
    old, spec = idiotlight.load(FRIDGE), example("fridge")
    old.run([-5] * 12 + [9] * 100)
    warm, frozen, _ = spec["rule"]
    spec["rule"] = [
        frozen | {"below": -1},
        {"name": "hot", "watch": "air", "above": 30},
        warm | {"for": "30 h"},
    ]
    new = idiotlight.load(spec)
    assert new.restore(old.save()) and new.active() == new.rules.frozen
    assert (new.latest().level, new.latest().reason) == (Level.ALARM, Reason.RULE)
    assert new.run([9] * 360).active[-2:].tolist() == [
        new.rules.frozen,
        new.rules.frozen | new.rules.warm,
    ]
    old.acknowledge()
    assert new.restore(old.save()) and new.step(4).level == Level.OK


def test_a_baseline_outlives_a_retuning_unless_its_readings_change_their_meaning():
    old = idiotlight.load(LEARNER)
    old.run([300] * 10)
    for changes, kept in (
        ({"rule.high.above": 30, "signal.off.baseline.learn": 999, "sensor.v.offset": -1}, True),
        ({"sensor.v.bits": 12}, True),
        ({"sensor.v.unit": "A"}, False),
    ):
        new = idiotlight.load(LEARNER, overrides=changes)
        assert new.restore(old.save()) and (new.step(300).level == Level.OK) == kept


def test_bytes_saved_on_the_emulated_avr_restore_on_the_host():
    need("avr-gcc")
    api, fridge = alarm_of(FRIDGE).compiled.interface, idiotlight.load(FRIDGE)
    size = len(fridge.save())
    ops = np.array([Op.STEP] * 100 + [Op.SAVE] * size, np.uint8)
    got = CoreFirmware(CORES["avr"], api).run(ops, np.array([[9 * 16] * 100 + [*range(size)]]))
    assert fridge.restore(got.value[100:].astype(np.uint8).tobytes())
    assert fridge.run([9] * 20).level[-2:].tolist() == [Level.WARNING, Level.ALARM]
