"""What Ray adds and what it costs, on simulated programmes. Run it on an idle machine.

    python experiments/benchmarks/cluster.py [--small] [calibration] [grid] [memory]

calibration  Seconds per step on one Ray Train worker and on two, at one thread each. Timed inside
             the first worker, from its first report to its last, with checkpoints.
grid         Records per second through Ray Data into Parquet, beside two ways without Ray, each
             with a process per core: the same blocks to the same files; and `Model.predict` alone,
             without types, intervals or files.
memory       The driver's own peak memory for a grid, and for one with ten times the environments.
"""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout, suppress
from multiprocessing import get_context
from pathlib import Path
from subprocess import DEVNULL

import numpy as np
import psutil

import phenoray
from phenoray.crop.preset import load_crop
from phenoray.data.folder import read_dataset
from phenoray.models.executor import SerialExecutor
from phenoray.models.predictor import Predictor
from phenoray.runtime.executor import RayExecutor
from phenoray.runtime.grid import Grid
from phenoray.runtime.predictions import Form, Request, grid_block, write_grid
from phenoray.runtime.threads import limit_threads

TINY = {"females": 8, "males": 20, "hybrids": 70, "records": 200, "sampled_records": 8, "years": 2}
BRIEF = {"loci": 64, "pretraining_steps": 2, "steps": 2, "finishing_steps": 1}
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def quietly(command, *arguments, **settings):
    with redirect_stdout(None):
        return command(*arguments, **settings)


def simulated(folder, **size):
    return read_dataset(quietly(phenoray.simulate, **size, out=folder / "data").location)


def timed_calibration(problem, worker):
    from phenoray.models.bistage.calibration import calibrate

    limit_threads(1)
    marks, report = [], worker.report

    def mark(metrics, step, checkpoint=None):
        report(metrics, step, checkpoint)
        marks.append((step, time.perf_counter()))

    worker.report = mark
    calibrate(problem, worker)
    steps, seconds = np.subtract(marks[-2], marks[0])  # the last report follows other work
    return {"step_s": np.array(seconds / steps)}


def calibration(folder, small):
    from phenoray.models.bistage.problem import build_problem
    from phenoray.models.bistage.settings import BistageSettings

    data = simulated(folder, **(TINY if small else {"hybrids": 14_000, "records": 50_000}))
    brief = BRIEF if small else {"finishing_steps": 1}
    settings = BistageSettings(**brief | {"steps": 40 if small else 100, "stopping_share": 0})
    problem = build_problem(data, load_crop(data.crop), settings, 0)
    step_s = {}
    for workers in (1, 2):
        executor = RayExecutor(str(folder), workers=workers, on_report=lambda *_: None)
        step_s[workers] = executor.train(timed_calibration, problem, name=f"w{workers}")["step_s"]
        yield (
            f"A step on {len(data.trials):,} records, {workers} worker(s)",
            f"{step_s[workers]:.3f} s",
        )
    yield "Two workers against one", f"{step_s[1] / step_s[2]:.2f} x"


def speeds_without_ray(predictor, grid, numbers, folder, barrier):
    """Records per second of the model alone, and of whole blocks."""
    limit_threads(1)
    request = Request(predictor, predictor.data.environments)
    blocks = [grid.block(number) for number in numbers]
    for block in blocks:
        block["type"] = predictor.types(block)[0]

    def whole(number):
        content = grid_block(request, grid, Form(["female", "male"], csv=False), number).content
        (folder / f"{number}.parquet").write_bytes(content)

    def speed(function, pieces):
        function(pieces[0])
        barrier.wait()
        started_s = time.perf_counter()
        for piece in pieces:
            function(piece)
        return sum(map(len, blocks)) / (time.perf_counter() - started_s)

    bare = speed(lambda block: predictor.model.predict(block, request.environments), blocks)
    return bare, speed(whole, numbers)


def grid(folder, small):
    size = {"females": 100, "males": 200, "hybrids": 300, "records": 900, "years": 2}
    data = simulated(folder, **(size if small else {"females": 400, "males": 1000}))
    options = BRIEF | ({} if small else {"loci": 2000})
    fitted = Predictor.fit("bistage", data, SerialExecutor(), settings=options)
    whole = Grid.of(data, data.environments, 15_000 if small else None)
    context = get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(CORES, context) as pool:
        barrier, some = manager.Barrier(CORES), range(min(whole.block_count, 6 * CORES))
        shares = [some[core::CORES] or some[:1] for core in range(CORES)]
        jobs = [
            pool.submit(speeds_without_ray, fitted, whole, share, folder, barrier)
            for share in shares
        ]
        bare, blocks = np.sum([job.result() for job in jobs], axis=0)
    yield f"The model alone on {CORES} cores", f"{bare:,.0f} records/s"
    yield "Whole blocks without Ray", f"{blocks:,.0f} records/s"
    for state in ("cold", "warm"):
        (folder / state).mkdir()
        started_s = time.perf_counter()
        write_grid(Request(fitted, data.environments), whole, folder / state)
        speed = whole.record_count / (time.perf_counter() - started_s)
        shares = f"{speed / blocks:.0%} of whole blocks, {speed / bare:.0%} of the model alone"
        label = f"{whole.record_count:,} records through Ray Data, {state}"
        yield label, f"{speed:,.0f} records/s: {shares}"


def memory(folder, small):
    size = {"females": 100, "males": 200, "hybrids": 300, "records": 900} if small else {}
    data = simulated(folder, **size)
    fit = {"model": "progeny-mean", "trait": "yield_mg_ha", "out": folder / "run"}
    run = quietly(phenoray.fit, folder / "data", **fit)
    for count in (10, 100) if small else (20, 200):
        places = folder / f"{count}.csv"
        places.write_text("environment\n" + "".join(f"E{number}\n" for number in range(count)))
        words = ["predict", run, "--environments", places, "--out", folder / f"grid-{count}"]
        words += ["--block-records", "40000"] * small
        driver = psutil.Popen([sys.executable, "-m", "phenoray", *words], stdout=DEVNULL)
        peak_mb = 0
        with suppress(psutil.Error):
            while driver.poll() is None:
                sizes = driver.memory_info()  # Ray's object store is shared, and of fixed size
                peak_mb = max(peak_mb, (sizes.rss - getattr(sizes, "shared", 0)) / 1e6)
                time.sleep(0.05)
        assert driver.wait() == 0
        records = Grid.of(data, data.environments).genotype_count * count
        yield f"The driver's peak for {records:,} records", f"{peak_mb:.0f} MB"


def main():
    # Those that keep a Ray running in this process come last.
    parts = {"memory": memory, "grid": grid, "calibration": calibration}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of: {', '.join(parts)}. Default: all")
    parser.add_argument("--small", action="store_true", help="only to check that it runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part '{unknown.pop()}'")
    print("| Measure | Result |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PHENORAY_HOME"] = f"{scratch}/home"
        for name, part in parts.items():
            if name in (arguments.parts or parts):
                (folder := Path(scratch, name)).mkdir()
                for measure, result in part(folder, arguments.small):
                    print(f"| {measure} | {result} |", flush=True)


if __name__ == "__main__":
    main()
