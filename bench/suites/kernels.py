"""The two main kernels on one thread, against the machine's float32 matrix-product rate."""

from collections.abc import Callable

import numpy as np

from bench.datasets import load_fashion_mnist
from bench.harness import Settings, measure_peer, print_table
from bench.library import run_library_benchmark

MATRIX_SIZE = 3000


def prepare_sgemm() -> Callable[[], object]:
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
    a, b = np.ones((2, MATRIX_SIZE, MATRIX_SIZE), np.float32)
    return lambda: (a @ b).shape


def run_suite(settings: Settings) -> None:
    sgemm_rate = 2 * MATRIX_SIZE**3 / measure_peer(prepare_sgemm, repeat_count=3).seconds
    kernel_rates = run_library_benchmark("kernels", load_fashion_mnist(settings, 30_000).path, 1)
    rates = {
        "OpenBLAS sgemm (NumPy)": sgemm_rate,
        "exact search of 30,000 x 784, all stages counted": kernel_rates["search"],
        "local solve, only its sparse products counted": kernel_rates["product"],
    }
    rows = ([name, round(rate / 1e9), f"{rate / sgemm_rate:.0%}"] for name, rate in rates.items())
    print_table("Kernels", ["", "10⁹ operations per second", "relative to sgemm"], rows)
