#!/usr/bin/env python3
"""Compiles the portable kernels for AMD cards, and fails if one uses scratch memory.

That is where a compiler puts spilled registers, and arrays that it cannot keep in registers.
Needs Debian's clang-15 and rocm-device-libs, and no card.
"""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from itertools import product
from typing import NamedTuple

# A Radeon VII, with 64 lanes to a wave, and a Radeon RX 6800, with 32.
TARGETS = "gfx906,gfx1030"
ROW = "{:<8} {:<28} {:<14} {:>5} {:>7} {:>7} {:>6}  {}"


class Kernel(NamedTuple):
    name: str
    # The first algorithm that uses it.
    algorithm: str
    source: str


class Usage(NamedTuple):
    """The fields have the names that they have in the compiler's output."""

    vgpr_count: int
    vgpr_spill_count: int
    private_segment_fixed_size: int
    group_segment_fixed_size: int


def list_algorithms(adit: str) -> list[str]:
    table = subprocess.check_output([adit, "algorithms"], text=True)
    return [row.split()[1] for row in table.splitlines()[2:]]


def list_distinct_kernels(adit: str, algorithms: list[str]) -> list[Kernel]:
    kernels: dict[str, Kernel] = {}
    for algorithm in algorithms:
        command = [adit, "kernel", "-a", algorithm]
        printed = subprocess.run(command, capture_output=True, text=True, check=False)
        if printed.returncode and "runs only on the CPU" not in printed.stderr:
            sys.exit(printed.stderr)
        for source in re.split(r"^// Kernel \d+ of .*\n", printed.stdout, flags=re.MULTILINE)[1:]:
            [name] = set(re.findall(r"(?:void|KERNEL) (\w+)\(ARGUMENTS", source))
            kernels.setdefault(source, Kernel(name, algorithm, source))
    return sorted(kernels.values())


def compile_kernel(target: str, kernel: Kernel) -> Usage:
    libraries = glob("/usr/lib/*/amdgcn/bitcode")
    command = ["clang-15", "-x", "cl", "-cl-std=CL1.2", "-O3", "-S", "-o", "-", "-"]
    command += ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}"]
    command += [f"--rocm-device-lib-path={path}" for path in libraries]
    clang = subprocess.run(command, input=kernel.source, capture_output=True, text=True, check=False)
    what = f"{kernel.name} of {kernel.algorithm} for {target}"
    if clang.returncode:
        sys.exit(f"{what}:\n{clang.stderr}")
    if "s_swappc" in clang.stdout:
        sys.exit(f"{what} calls a function, so its register counts would be incomplete")
    metadata = dict(re.findall(r"\.(\w+): +(\d+)$", clang.stdout, re.MULTILINE))
    return Usage(*(int(metadata[field]) for field in Usage._fields))


def parse_comma_list(text: str) -> list[str]:
    return text.split(",")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adit", help="the binary")
    parser.add_argument("-a", "--algorithms", type=parse_comma_list, help="default: all")
    parser.add_argument("--targets", type=parse_comma_list, default=TARGETS, help=f"default: {TARGETS}")
    args = parser.parse_args()

    kernels = list_distinct_kernels(args.adit, args.algorithms or list_algorithms(args.adit))
    if not kernels:
        sys.exit("no kernel was printed")
    jobs = list(product(args.targets, kernels))
    failed = set()
    print(ROW.format("target", "kernel", "of", "VGPRs", "spilled", "scratch", "LDS", "").rstrip())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for (target, kernel), usage in zip(jobs, pool.map(lambda job: compile_kernel(*job), jobs)):
            status = "FAILED" if usage.private_segment_fixed_size else ""
            if status:
                failed.add(kernel.name)
            row = ROW.format(target, kernel.name, kernel.algorithm, *usage, status)
            print(row.rstrip(), flush=True)
    if failed:
        sys.exit(f"these use scratch memory: {', '.join(sorted(failed))}")


if __name__ == "__main__":
    main()
