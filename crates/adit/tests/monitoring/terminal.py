"""Drives a miner in a pseudo-terminal. Usage: terminal.py SECOND_POOL_URL COMMAND..."""

import fcntl
import os
import select
import signal
import subprocess
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager

import pyte

TIMEOUT_SECONDS: int = 120
ENTER: bytes = b"\x1b[?1049h"
LEAVE: bytes = b"\x1b[?1049l\x1b[?25h"
DOWN_KEY: str = "\x1b[B"


class Terminal:
    def __init__(self, flags: tuple[str, ...]) -> None:
        self.master, self.slave = os.openpty()
        self.settings = termios.tcgetattr(self.slave)
        self.screen = pyte.Screen(100, 30)
        self.stream = pyte.ByteStream(self.screen)
        self.output = b""
        self.resize(100, 30)
        self.miner = subprocess.Popen(
            [*sys.argv[2:], *flags],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            env={"TERM": "xterm-256color"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),  # noqa: PLW1509 (no threads)
        )

    def resize(self, columns: int, rows: int) -> None:
        self.screen.resize(rows, columns)
        self.screen.reset()
        termios.tcsetwinsize(self.master, (rows, columns))

    def wait_for_text(self, *texts: str, after: str = "") -> None:
        os.write(self.master, after.encode())
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not all(text in "\n".join(self.screen.display) for text in texts):
            assert time.monotonic() < deadline, "\n".join([*texts, *self.screen.display])
            if select.select([self.master], [], [], 1)[0]:
                data = os.read(self.master, 1 << 16)
                self.output += data
                self.stream.feed(data)

    def assert_restored_on_exit(self, after: str = "") -> None:
        self.wait_for_text("INFO stopped after", after=after)
        assert self.miner.wait(TIMEOUT_SECONDS) == 0
        assert termios.tcgetattr(self.slave) == self.settings
        assert self.output.count(ENTER) == self.output.count(LEAVE)


@contextmanager
def open_terminal(*flags: str) -> Iterator[Terminal]:
    opened = Terminal(flags)
    try:
        yield opened
    finally:
        opened.miner.kill()


with open_terminal() as t:
    t.wait_for_text("Devices", "Pools", "By shares", "±", "share accepted", "q quit")
    t.wait_for_text("Not earning: paused", "r resumes", after="p")
    for key, title in ("h", "15 min"), ("s", "Stale"), ("c", "wallet"), ("e", "Health"), ("g", "no such"):
        t.wait_for_text(title, after=key)
    t.resize(40, 8)
    t.wait_for_text("Adit  Rate", "cpu", "paused")
    t.resize(100, 30)
    t.wait_for_text("Best share")
    t.wait_for_text("mining ", "p pauses", after="r")
    t.assert_restored_on_exit(after="q")

with open_terminal() as t:
    address = sys.argv[1].removeprefix("stratum+tcp://")
    t.wait_for_text("o pools")
    t.wait_for_text("Enter switch", after="o")
    t.wait_for_text("Not done: that is the last enabled pool", after=" ")
    t.wait_for_text("Only a disabled pool", after="x")
    t.wait_for_text("Not done: the URL must be", after="aquit\ru\r\r")
    t.wait_for_text("URL: cancelled_", after="acancelled")
    t.wait_for_text("Enter switch", after="\x1b")
    t.wait_for_text("Password: ******_", after=f"a{address}\rother\rsecret")
    t.wait_for_text(f"{address}  standby", after="\r")
    t.wait_for_text(f"{address}  mining", after=f"{DOWN_KEY}\r")
    t.wait_for_text(f"{address}  disabled", after=" ")
    t.wait_for_text(f"{address}  mining", after=" \r")
    t.wait_for_text(f"{address}  disabled", after=" ")
    t.wait_for_text("Not done: that is the last enabled pool", after="x ")
    assert address not in "".join(t.screen.display)
    t.wait_for_text("q quit", after="o")
    t.assert_restored_on_exit(after="q")
    assert b"secret" not in t.output

with open_terminal("--no-color") as t:
    t.wait_for_text("Devices", "q quit")
    assert {cell.fg for row in t.screen.buffer.values() for cell in row.values()} == {"default"}
    t.assert_restored_on_exit(after="\x03")

for number in signal.SIGTERM, signal.SIGHUP:
    with open_terminal() as t:
        t.wait_for_text("Devices")
        t.miner.send_signal(number)
        t.assert_restored_on_exit()

with open_terminal("--text-only", "--shares", "1") as t:
    t.assert_restored_on_exit()
    assert ENTER not in t.output
