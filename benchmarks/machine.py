"""How far a fit is from this machine's memory bandwidth and BLAS peak, and the memory it takes.

python benchmarks/machine.py
"""

import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from harness import simulate
from threadpoolctl import threadpool_limits

import lineal
from lineal.data.settings import thread_count

SHAPES = [
    (10**7, 1, {}),
    (5 * 10**6, 10, {}),
    (10**6, 50, {}),
    (50_000, 500, {}),
    (10**6, 5, {"a": 50, "b": 2000}),
]


def best(run):
    times = []
    for _ in range(10):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_rates():
    """Bytes read, and floating-point operations, a second on all cores."""
    cores, rng = thread_count(), np.random.default_rng(0)
    columns, squares = rng.random((cores, 25 * 10**6)), rng.random((cores, 2, 1500, 1500))
    with threadpool_limits(1), ThreadPoolExecutor(cores) as pool:
        reading = best(lambda: list(pool.map(lambda column: np.dot(column, column), columns)))
        multiplying = best(lambda: list(pool.map(lambda pair: np.dot(*pair), squares)))
    return columns.nbytes / reading, cores * 2 * 1500**3 / multiplying


def measure(data):
    def fit():
        return lineal.lm("y ~ .", data).summary().coefficients

    seconds = best(fit)
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def main():
    bandwidth, flops = peak_rates()
    print(f"Reading memory: {bandwidth / 1e9:.1f} GB/s. BLAS `gemm`: {flops / 1e9:.0f} GFLOP/s.\n")
    print("| shape | of bandwidth | of BLAS peak | memory beyond the input |")
    print("| --- | ---: | ---: | ---: |")
    for n, p, levels in SHAPES:
        data = simulate(n, p, **levels)
        seconds, peak = measure(data)
        read = data.memory_usage(index=False).sum() / seconds / bandwidth
        multiplied = n * (p + 2) * (p + 3) / seconds / flops
        factors = "".join(f", a factor of {count:,}" for count in levels.values())
        print(f"| {n:,} x {p}{factors} | {read:.0%} | {multiplied:.0%} | {peak / 1e6:.0f} MB |")


if __name__ == "__main__":
    main()
