#!/usr/bin/env python3
"""Checks the inline PTX of quantus's NVIDIA kernel against its portable kernel, without a card.

Compiles both with Debian's clang-15, and interprets each for one warp, by the semantics in the PTX
manual: carry chains, subnormal doubles, ldmatrix and mma. Tests on PoCL cover the portable kernel.
"""

import argparse
import operator
import random
import re
import struct
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple

WARP_SIZE = 32
LANES = range(WARP_SIZE)
# The kernel compares each digest's top word with this value, which ends the interpretation.
THRESHOLD = 0x1234_5678
# The job buffer's address, the first nonce, the nonce count, and the threshold.
PARAMETERS = [0, 0x9234_FFF0, WARP_SIZE, THRESHOLD]
JOB_BYTES = 1024

BUILTINS = """
#define asm __asm__
#define get_local_id(dimension) __nvvm_read_ptx_sreg_tid_x()
#define get_group_id(dimension) 0
#define get_global_size(dimension) GROUP_SIZE
#define barrier(flags) __syncthreads()
#define atomic_inc(address) __sync_fetch_and_add(address, 1)
#define min(a, b) ((a) < (b) ? (a) : (b))
#define rotate(x, bits) ((x) << (bits) | (x) >> (8 * sizeof(x) - (bits)))
#define upsample(high, low) ((ulong)(high) << 32 | (low))
"""

# Instructions whose result depends only on the values of their operands.
SIMPLE_OPERATIONS: dict[str, Callable[..., int]] = {
    "mov": int,
    "cvt": int,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "neg": operator.neg,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "min": min,
    "selp": lambda a, b, predicate: a if predicate else b,
    "shf.l": lambda low, high, bits: (high << 32 | low) << bits % 32 >> 32,
    "shf.r": lambda low, high, bits: (high << 32 | low) >> bits % 32,
    "prmt": lambda a, b, selector: sum(
        ((b << 32 | a) >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i for i in range(4)
    ),
    **{f"setp.{name}": getattr(operator, name) for name in ["eq", "ne", "lt", "le", "gt", "ge"]},
}


class Instruction(NamedTuple):
    predicate: str | None
    # The mnemonic, and then its modifiers.
    opcode: list[str]
    operands: list[str]


def compile_kernel(adit: str, dialect: str) -> str:
    command = [adit, "kernel", "-a", "quantus", "--kernel-form", dialect]
    source = subprocess.check_output([*command, "--worksize", str(WARP_SIZE)], text=True)
    command = ["clang-15", "-x", "cl", "-cl-std=CL1.2", "-O2", "-S", "-o", "-", "-"]
    command += ["--target=nvptx64-nvidia-nvcl", "-march=sm_80"]
    ptx = subprocess.check_output(command, input=BUILTINS + source, text=True)
    return re.sub(r"//.*", "", ptx)


def split_vector(operand: str) -> list[str]:
    return [name.strip() for name in operand.strip("{}").split(",")]


def sign_extend(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


class Warp:
    """Executes a kernel whose control flow is uniform."""

    def __init__(self, ptx: str, job: bytes) -> None:
        self.registers = {"%tid.x": list(LANES), "%ctaid.z": [0] * WARP_SIZE}
        self.carries = [0] * WARP_SIZE
        self.memory = {"const": bytearray(job), "shared": bytearray()}
        pattern = r"\.(const|shared) \.align \d+ \.b8 (\S+)\[(\d+)\](?: = \{(.*?)\})?"
        for space, name, size, initializer in re.findall(pattern, ptx):
            self.registers[name] = [len(self.memory[space])] * WARP_SIZE
            contents = bytes(int(byte) for byte in initializer.split(",") if byte)
            self.memory[space] += contents.ljust(int(size), b"\0")

        self.code: list[Instruction] = []
        self.labels: dict[str, int] = {}
        for statement in ptx[ptx.index("{", ptx.index(".entry")) :].split(";"):
            pattern = r"(?:[\s{}]|\S+:)*(?:@(\S+)\s+)?(\S*)(.*)"
            [(predicate, opcode, rest), *_] = re.findall(pattern, statement, re.DOTALL)
            self.labels |= dict.fromkeys(re.findall(r"(\S+):", statement), len(self.code))
            if opcode[:1].isalpha():
                operands = re.findall(r"\{.*?\}|[^,\s]+", rest, re.DOTALL)
                self.code.append(Instruction(predicate or None, opcode.split("."), operands))

    def read_operand(self, operand: str, bits: int = 64) -> list[int]:
        if operand in self.registers:
            return self.registers[operand]
        if operand.startswith("["):
            base, _, offset = operand.strip("[]").partition("+")
            return [address + int(offset or 0) for address in self.read_operand(base)]
        if operand.startswith("{"):
            low, high = (self.read_operand(name, 32) for name in split_vector(operand))
            return [high[lane] << 32 | low[lane] for lane in LANES]
        return [int(operand.replace("0d", "0x").rstrip("U"), 0) % (1 << bits)] * WARP_SIZE

    def locate_bytes(self, space: str, address: int, size: int) -> slice:
        if address % size or not 0 <= address < len(self.memory[space]):
            sys.exit(f"invalid access to {size} bytes at {space} address {address}")
        return slice(address, address + size)

    def load_word(self, space: str, address: int, size: int) -> int:
        return int.from_bytes(self.memory[space][self.locate_bytes(space, address, size)], "little")

    def compute_top_words(self) -> list[int]:
        index = 0
        while True:
            predicate, opcode, operands = self.code[index]
            index += 1
            if predicate:
                [value] = set(self.registers[predicate.lstrip("!")])
                if bool(value) == predicate.startswith("!"):
                    continue
            if opcode[0] == "setp" and self.read_operand(operands[2]) == [THRESHOLD] * WARP_SIZE:
                return self.read_operand(operands[1])
            if opcode[0] == "bra":
                index = self.labels[operands[0]]
            elif opcode[0] in ("ld", "st", "ldmatrix"):
                self.access_memory(opcode, operands)
            elif opcode[0] == "mma":
                self.multiply_matrices(*map(split_vector, operands))
            elif opcode[0] != "bar":
                self.execute_arithmetic(opcode, operands)

    def access_memory(self, opcode: list[str], operands: list[str]) -> None:
        space, size = opcode[1], int(opcode[-1][1:]) // 8
        if space == "param":
            index = int(operands[1].strip("]").rsplit("_", 1)[1])
            self.registers[operands[0]] = (PARAMETERS[index : index + 1] or [0]) * WARP_SIZE
            return
        vector, pointer = reversed(operands) if opcode[0] == "st" else operands
        names, addresses = split_vector(vector), self.read_operand(pointer)
        for i, name in enumerate(names):
            if opcode[0] == "ldmatrix":
                rows = (addresses[8 * i + lane // 4] + lane % 4 * 4 for lane in LANES)
                self.registers[name] = [self.load_word("shared", row, 4) for row in rows]
            elif opcode[0] == "ld":
                self.registers[name] = [
                    self.load_word(space, address + i * size, size) for address in addresses
                ]
            else:
                for address, value in zip(addresses, self.read_operand(name), strict=True):
                    destination = self.locate_bytes(space, address + i * size, size)
                    self.memory[space][destination] = value.to_bytes(size, "little")

    def multiply_matrices(self, d: list[str], a: list[str], b: list[str], c: list[str]) -> None:
        """Executes mma.m16n8k32 on unsigned bytes."""

        def gather_bytes(names: list[str], group: int) -> bytes:
            words = (self.registers[name][4 * group : 4 * group + 4] for name in names)
            return b"".join(struct.pack("<4I", *row) for row in words)

        rows = [gather_bytes(a[row // 8 :: 2], row % 8) for row in range(16)]
        columns = [gather_bytes(b, column) for column in range(8)]
        sums = [self.read_operand(name) for name in c]
        for i, name in enumerate(d):
            self.registers[name] = [
                sums[i][lane]
                + sum(map(operator.mul, rows[i // 2 * 8 + lane // 4], columns[lane % 4 * 2 + i % 2]))
                for lane in LANES
            ]

    def execute_arithmetic(self, opcode: list[str], operands: list[str]) -> None:
        name, bits = opcode[0], int(re.sub(r"\D", "", opcode[-1]) or 1)
        inputs = [self.read_operand(operand, bits) for operand in operands[1:]]
        if opcode[-1][0] == "s" and name in ("cvt", "shr", "min", "setp", "mul"):
            inputs = [[sign_extend(value, bits) for value in values] for values in inputs]
        result_bits = int(opcode[1][1:]) if name == "cvt" else bits << ("wide" in opcode)

        if opcode[-1] == "f64":
            layout = f"{WARP_SIZE}d", f"{WARP_SIZE}Q"
            doubles = [struct.unpack(layout[0], struct.pack(layout[1], *row)) for row in inputs]
            terms = map(operator.mul, *doubles[:2]) if name == "fma" else doubles[0]
            packed = struct.pack(layout[0], *map(operator.add, terms, doubles[-1]))
            results = list(struct.unpack(layout[1], packed))
        elif name in ("add", "addc", "sub", "subc", "mul", "mad", "madc"):
            results = inputs[0]
            if name[0] == "m":
                shift = bits if "hi" in opcode else 0
                products = map(operator.mul, *inputs[:2])
                results = [(product >> shift) % (1 << result_bits) for product in products]
            combine = operator.sub if name[0] == "s" else operator.add
            for addends in [inputs[-1]] * (name != "mul") + [self.carries] * name.endswith("c"):
                results = list(map(combine, results, addends))
            if "cc" in opcode:
                self.carries = [result >> bits & 1 for result in results]
        elif name == "bfe":
            start, length = inputs[1][0], inputs[2][0]
            results = [(value >> start) % (1 << length) for value in inputs[0]]
            if opcode[-1][0] == "s":
                results = [sign_extend(field, length) for field in results]
        else:
            operation = SIMPLE_OPERATIONS.get(name) or SIMPLE_OPERATIONS[".".join(opcode[:2])]
            results = list(map(operation, *inputs))

        destinations = split_vector(operands[0])
        part_bits = result_bits // len(destinations)
        for i, destination in enumerate(destinations):
            self.registers[destination] = [
                (result >> i * part_bits) % (1 << part_bits) for result in results
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adit", help="the path of the binary")
    adit = parser.parse_args().adit
    # Small words, since some are the upper halves of limbs that must stay below 2^48.
    words = random.Random(0).choices(range(1 << 8), k=JOB_BYTES // 4)
    job = struct.pack(f"<{len(words)}I", *words)
    expected, actual = (
        Warp(compile_kernel(adit, dialect), job).compute_top_words()
        for dialect in ("portable", "nvidia")
    )
    if actual != expected or len(set(expected)) != WARP_SIZE:
        sys.exit(f"the top words are {actual}, and the portable kernel's are {expected}")
    print(f"quantus: both dialects agree on {WARP_SIZE} nonces")


if __name__ == "__main__":
    main()
