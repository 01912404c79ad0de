"""The files of a run's results, in memory and by their names below OUT."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from ..tasks.cells import escaped
from ..tasks.experiment import Experiment
from .findings import Findings
from .report import report_files
from .settings import Report

_ROWS_AT_ONCE = 2**20


def result_files(
    findings: Findings, report: Report, config: Mapping[str, Any], notes: Sequence[str]
) -> dict[str, bytes]:
    """`config` is the resolved one, and `notes` are those of planning."""
    experiment = findings.experiment
    files = {
        "probes.parquet": _parquet([probes(experiment)]),
        "galleries.parquet": _parquet([galleries(experiment)]),
        "enrolment.parquet": _parquet(enrolment(experiment)),
    }
    for name, frame in findings.tables.items():
        files |= table_files(name, pa.Table.from_pandas(frame, preserve_index=False))
    return files | report_files(findings, report, config, notes)


def table_files(name: str, table: pa.Table) -> dict[str, bytes]:
    return {f"tables/{name}.parquet": _parquet([table]), f"tables/{name}.csv": csv(table)}


def csv(table: pa.Table) -> bytes:
    columns = [
        escaped(each) if each.type in (pa.string(), pa.large_string()) else each for each in table.columns
    ]
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(
        pa.table(columns, table.column_names), sink, pyarrow.csv.WriteOptions(quoting_header="none")
    )
    return bytes(sink.getvalue())


def probes(experiment: Experiment) -> pa.Table:
    cohort = experiment.cohort()
    return cohort.table.select(["image", "identity", *cohort.attributes]).take(cohort.probes)


def galleries(experiment: Experiment) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {"policy": each.policy, "gallery": each.name, "depth": each.depth, "identities": each.identities}
            for each in experiment.galleries
        ]
    )


def enrolment(experiment: Experiment) -> Iterator[pa.Table]:
    """Each policy's candidates up to the largest depth, in pieces. An uneven gallery adds its depths."""
    cohort, deepest = experiment.cohort(), max(gallery.depth for gallery in experiment.galleries)
    uneven = {f"depth_{each.name}": each for each in experiment.galleries if each.uneven}
    for policy in experiment.enrolment_shards:
        draws = experiment.enrolment(policy)
        depths = {name: np.ravel(draws.depth(gallery)) for name, gallery in uneven.items()}
        slot, position = draws.slot.ravel(), draws.position.ravel()
        for start in range(0, len(slot), _ROWS_AT_ONCE):
            kept = start + np.flatnonzero(slot[start : start + _ROWS_AT_ONCE] <= deepest)
            trial, place = np.divmod(kept, len(cohort.candidates))
            yield pa.table(
                {
                    "policy": pa.repeat(policy, len(kept)),
                    "trial": trial.astype(np.int32),
                    "identity": cohort.column("identity", cohort.candidates[place]),
                    "position": position[kept],
                    "image": cohort.column("image", cohort.candidates[place]),
                    "slot": slot[kept].astype(np.int32),
                    **{name: depth[kept].astype(np.int32) for name, depth in depths.items()},
                }
            )


def _parquet(pieces: Iterable[pa.Table]) -> bytes:
    pieces, sink = iter(pieces), pa.BufferOutputStream()
    first = next(pieces)
    with pq.ParquetWriter(sink, first.schema, compression="zstd") as writer:
        for piece in chain([first], pieces):
            writer.write_table(piece)
    return bytes(sink.getvalue())
