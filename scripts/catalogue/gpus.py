"""The table of GPUs, from the makers' figures and from readings of real boards."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from scripts.catalogue.table import Row, sheet, table_text
from scripts.sources import read_rows
from wattprint_models.catalogue.gpus import gpu_key, spellings

AGREEMENT = 0.02
RATES = ("bandwidth_gb_s", "tflops", "fp8_tflops", "link_gb_s")


def named_gpus() -> tuple[list[Row], dict[str, str]]:
    """Return the sheet's rows, each with its name as `key`, and those names by spelling."""
    rows, by_spelling = sheet("gpus"), dict[str, str]()
    variants = Counter(row["model"] for row in rows)
    for row in rows:
        row["key"] = _variant_name(row, rows) if variants[row["model"]] > 1 else row["model"]
        for spelling in spellings(row):
            by_spelling.setdefault(spelling, row["key"])
    return rows, by_spelling


def gpus_text(data: Path) -> str:
    rows, by_spelling = named_gpus()

    def readings(file: str, column: str) -> dict[str, list[float]]:
        found = defaultdict(list)
        for reading in read_rows(data / file):
            found[by_spelling[gpu_key(reading["gpu"])]].append(float(reading[column]))
        return found

    idle_w = readings("gpu/cloud-idle/by-gpu.csv", "median_w")
    limits_w = {
        "sparecores": readings("gpu/cloud-idle/by-gpu.csv", "default_limit_w"),
        "logged-jobs": readings("gpu/wandb-jobs/jobs.csv", "tdp_w"),
    }
    table = (
        {
            "key": row["key"],
            **{column: row[column] for column in ("model", "form", "memory_gib", "tdp_w", "also")},
            # A board that was read in two states is idle in the lower one.
            "idle_w": round(min(idle_w[row["key"]])) if row["key"] in idle_w else None,
            **{column: row[column] for column in RATES},
            "tdp_source": _rating_source(row, limits_w),
            "idle_source": "sparecores" if row["key"] in idle_w else None,
            "rates_source": row["rates_source"],
        }
        for row in rows
    )
    return table_text("Licence: CC BY-SA 4.0.", table)


def _variant_name(row: Row, rows: Sequence[Row]) -> str:
    """Name a variant by whatever tells it from the others of its model."""
    alike = sum(other["model"] == row["model"] and other["form"] == row["form"] for other in rows)
    memory = f"{row['memory_gib']}GB" if alike > 1 else ""
    return "-".join(filter(None, (row["model"], row["form"], memory)))


def _rating_source(row: Row, limits_w: Mapping[str, Mapping[str, list[float]]]) -> str:
    """Name the first source whose boards' power limit bears out the recalled rating."""
    for source, by_gpu in limits_w.items():
        read_w = by_gpu.get(row["key"])
        if read_w and abs(median(read_w) / float(row["tdp_w"]) - 1) <= AGREEMENT:
            return source
    return "memory"
