"""CPU seconds to read simulated files of each kind, on one thread.

    python experiments/benchmarks/reading.py [--only NAME]...

Each case is a fresh folder, read once after a small folder has paid for the imports.
"""

import argparse
import tempfile
import time
from pathlib import Path

import bed_reader
import numpy as np
import pandas as pd
import xlsxwriter

from phenoray.data.csv_text import write_csv
from phenoray.data.folder import read_dataset

LINES, MARKERS, SITES, YEARS = 500, 50_000, 20, 3
RANDOM = np.random.default_rng(0)


def plots(count):
    """Two replicates of 500 crosses in each environment, in blocks of 20, with three traits."""
    plot = np.arange(count)
    environment, within = np.divmod(plot, 1000)
    entry = np.where(within < 500, within, within * 7) % 500
    cross = (environment * 131 + entry) % 20_000
    return pd.DataFrame(
        {
            "environment": pd.Series(environment).map("E{}".format),
            "female": pd.Series(cross // 20).map("F{}".format),
            "male": pd.Series(cross % 20).map("M{}".format),
            "rep": within // 500,
            "block": within % 500 // 20,
            "yield_kg_ha": (RANDOM.normal(9000, 900, count) + within // 20 % 5 * 200).round(2),
            "height_cm": RANDOM.normal(220, 15, count).round(1),
            "moisture_pct": RANDOM.normal(20, 2, count).round(1),
        }
    )


def long_rows(folder):
    table = plots(333_334)
    write_csv(table.melt(list(table)[:5], var_name="trait"), folder / "trials.csv")


def workbook(folder):
    table = plots(100_000)
    with xlsxwriter.Workbook(folder / "trials.xlsx", {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([list(table), *table.itertuples(index=False)]):
            sheet.write_row(number, 0, row)


def dosages():
    names = [f"S{1 + marker % 10}_{marker + 1}" for marker in range(MARKERS)]
    lines = [f"F{line}" for line in range(LINES)]
    return pd.DataFrame(RANDOM.integers(0, 3, (LINES, MARKERS), np.int8), lines, names)


def vcf(folder):
    table, calls = dosages(), np.array([b"\t0/0", b"\t0/1", b"\t1/1"])
    headings = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    with (folder / "markers.vcf").open("wb") as file:
        file.write(("##fileformat=VCFv4.2\n" + "\t".join([*headings, *table.index])).encode())
        for position, dosage in enumerate(table.to_numpy().T, 1):
            file.write(b"\n1\t%d\t.\tA\tG\t.\t.\t.\tGT" % position + calls[dosage].tobytes())


def plink(folder):
    table = dosages()
    bed_reader.to_bed(folder / "markers.bed", table.to_numpy().copy(), {"iid": list(table.index)})


def matrix(folder, *, by_line):
    table, calls = (
        dosages(),
        np.array([b",0", b",1", b",2"] if by_line else [b",AA", b",AG", b",GG"]),
    )
    table = table if by_line else table.T
    with (folder / "markers.csv").open("wb") as file:
        file.write(",".join(["name", *table]).encode())
        for name, dosage in zip(table.index, table.to_numpy(), strict=True):
            file.write(b"\n" + name.encode() + calls[dosage].tobytes())


def hourly_weather(folder):
    (folder / "weather").mkdir()
    times = pd.date_range("2020-01-01", periods=YEARS * 8760, freq="h")
    for site in range(SITES):
        air = 15 + 6 * np.sin(np.arange(len(times)) * np.pi / 12) + RANDOM.normal(size=len(times))
        table = pd.DataFrame({"time": times, "temperature_c": air.round(1), "rain_mm": 0.1})
        write_csv(table.assign(humidity_pct=70, wind_m_s=2.5), folder / "weather" / f"E{site}.csv")


CASES = {
    "100k plots, CSV": lambda folder: write_csv(plots(100_000), folder / "trials.csv"),
    "1M plots, CSV": lambda folder: write_csv(plots(1_000_000), folder / "trials.csv"),
    "1M long rows, CSV": long_rows,
    "100k plots, Excel": workbook,
    "25M calls, VCF": vcf,
    "25M calls, PLINK": plink,
    "25M calls, numbers by line": lambda folder: matrix(folder, by_line=True),
    "25M calls, letters by marker": lambda folder: matrix(folder, by_line=False),
    "526k hours in 20 files": hourly_weather,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", action="append", choices=CASES)
    for name in parser.parse_args().only or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_csv(plots(SITES * 1000), folder / "trials.csv")
            read_dataset(folder)
            if name.endswith("Excel"):
                (folder / "trials.csv").unlink()
            CASES[name](folder)
            start = time.process_time()
            read_dataset(folder)
            print(f"{name:30}{time.process_time() - start:6.2f} s", flush=True)


if __name__ == "__main__":
    main()
