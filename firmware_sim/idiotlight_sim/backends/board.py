"""The headers on a board at the end of a serial line. `harness/agent.h.j2` is the other end."""

import secrets
import struct
import time
import zlib

import serial

from idiotlight_generator.c.text import folded
from idiotlight_generator.common.arrays import Bytes, Codes
from idiotlight_generator.common.errors import GoalError, InputError
from idiotlight_generator.solve.runner import Answers

from .calls import Interface, Op, unpack

_HELLO, _DONE, _LOST = 255, 0, 1
_END, _ESCAPE = b"\x7e", b"\x7d"
_BAUD = 115200
_PATIENCE = 5.0
"""Seconds without a sound reply."""
_BOOT = 2.0
"""Seconds of silence after opening the port, and between greetings. Opening it resets an Arduino,
and a Mega's bootloader starts the sketch only once the line has been quiet for about one."""
_RESETS = 3
_LATENCY, _FRAME_BITS = 0.05, 1500
"""A request is repeated after this many seconds, plus the time that so many bits take."""


def agent_header(interface: Interface) -> dict[str, str]:
    text = interface.harness("agent.h", hello=_HELLO, done=_DONE, lost=_LOST)
    return {f"{interface.name}_agent.h": folded(text)}


class BoardFirmware:
    def __init__(self, address: str, interface: Interface) -> None:
        """`address` is PORT or PORT@BAUD."""
        self.interface, self._fingerprint = interface, interface.headers.fingerprint
        self._port, _, baud = address.partition("@")
        self._sequence, self._received = secrets.randbits(31), b""
        try:
            rate = int(baud or _BAUD)
            self._line = serial.Serial(self._port, rate, timeout=0.02, write_timeout=_PATIENCE)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot open the serial port {address}: {error}") from None
        self._retry = _LATENCY + _FRAME_BITS / max(rate, 1)
        try:
            time.sleep(_BOOT)
            self._greet()
        except GoalError:
            self.close()
            raise

    def run(self, ops: Op | Bytes, codes: Codes) -> Answers:
        table = self.interface.requests(ops, codes)
        records: list[bytes] = []
        resets = 0
        while len(records) < len(table):
            row = table[len(records)]
            if reply := self._exchange(int(row[0]), row[1:].tobytes()):
                records.append(reply)
                continue
            if (resets := resets + 1) > _RESETS:
                raise GoalError(
                    f"the board on {self._port} keeps resetting; check its supply and watchdog"
                )
            self._greet()
            # Its state is gone, so go back to where that was last fresh.
            while self.interface.stateful and records and table[len(records), 0] != Op.INIT:
                records.pop()
        return unpack(b"".join(records[1:]))

    def close(self) -> None:
        self._line.close()

    def _greet(self) -> None:
        found = int.from_bytes((self._exchange(_HELLO, b"") or b"")[4:], "little")
        if found != self._fingerprint:
            raise GoalError(
                f"the board on {self._port} runs firmware built from another spec (fingerprint "
                f"{found:08X}, not {self._fingerprint:08X}); build with --agent, and flash it again"
            )

    def _exchange(self, op: int, codes: bytes) -> bytes | None:
        """The answer, or None if the board has lost its state. Repeats are safe."""
        self._sequence += 1
        body = struct.pack("<IB", self._sequence, op) + codes
        frame = body + struct.pack("<I", zlib.crc32(body))
        frame = _END + frame.replace(_ESCAPE, b"\x7d\x5d").replace(_END, b"\x7d\x5e") + _END
        give_up, again = time.monotonic() + _PATIENCE, 0.0
        try:
            while (now := time.monotonic()) < give_up:
                if now >= again:
                    self._line.write(frame)
                    again = now + (_BOOT if op == _HELLO else self._retry)
                self._received = self._received[-256:] + self._line.read(
                    max(self._line.in_waiting, 1)
                )
                *frames, self._received = self._received.split(_END)
                for escaped in frames:
                    reply = escaped.replace(b"\x7d\x5e", _END).replace(b"\x7d\x5d", _ESCAPE)
                    sound = reply[13:] == struct.pack("<I", zlib.crc32(reply[:13]))
                    if sound and reply[:4] == body[:4]:
                        return reply[5:13] if reply[4] == _DONE else None
        except OSError as error:
            raise GoalError(f"the serial port {self._port} failed: {error}") from None
        raise GoalError(
            f"no sound reply from the board on {self._port} in {_PATIENCE:g} s; check the "
            f"cable, the baud rate ({self._line.baudrate}), and that it runs "
            f"{self.interface.name}_agent_poll()"
        )
