"""Fits each unit's energy for its events to the gate-level runs of FITTED, and writes the table.

usage: python -m tests.energy.fit TABLE.csv CORE...
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from .netlist import UNITS
from .runs import Core, Run
from .workloads import FITTED

# A unit also switches with the wide buses that it listens to, though their data is for another.
EVENTS = {
    "array": "matrix_column_cycle matrix_cell_cycle matrix_activation matrix_sum matrix_mac matrix_weight",
    "matrix": "matrix_cycle matrix_column_cycle matrix_step matrix_column_step matrix_weight_line",
    "depthwise": "depthwise_cycle depthwise_column_cycle depthwise_column_step depthwise_tap depthwise_mac"
    " depthwise_sum matrix_column_step matrix_weight_line",
    "vector": "vector_cycle vector_lane_cycle vector_step vector_result vector_product matrix_column_step",
    "accumulators": "cycle matrix_column_step matrix_sum depthwise_sum drain_sum vector_result",
    "buffers": "cycle load_byte buffer_byte matrix_column_step matrix_weight_line depthwise_column_step depthwise_tap",
    "drain": "load_byte drain_cycle drain_lane_cycle drain_chunk drain_sum drain_rescale drain_new_scale",
    "write port": "drain_chunk store_byte",
    "load": "instruction load_cycle load_byte",
    "queues": "cycle instruction load_byte",
    "control": "cycle instruction load_byte matrix_column_step",
}
ALL_EVENTS = sorted({event for events in EVENTS.values() for event in events.split()})


def count_events(run: Run) -> dict[str, float]:
    """With one event at a nanojoule and the rest free, the library's `logic_nj` is that event's count."""
    table, counts = run.folder / "prices.csv", {}
    for counted in ALL_EVENTS:
        table.write_text("event,pj\n" + "".join(f"{event},{1000 * (event == counted)}\n" for event in ALL_EVENTS))
        counts[counted] = run.estimate(WEFT_ENERGY=table)["logic_nj"]
    return counts


def fitted_rows(runs: list[Run]) -> list[str]:
    """Least squares with no negative price. An error counts as a share of its run's energy."""
    energies, counts = np.array([run.switching()[0].unit_pj for run in runs]), [count_events(run) for run in runs]
    totals, rows = energies.sum(axis=1), []
    for index, unit in enumerate(UNITS):
        events = EVENTS[unit].split()
        matrix = np.array([[count[event] for event in events] for count in counts])
        prices, _ = nnls(matrix / totals[:, None], energies[:, index] / totals)
        rows += [f"{event},{unit},{pj:.4g}" for event, pj in zip(events, prices, strict=True)]
    return rows


def main(table: str, *folders: str) -> None:
    cores = [Core(Path(folder)) for folder in folders]
    runs = [Run.of(core, *workload) for core in cores for workload in FITTED.items()]
    header = "# Picojoules of the logic, which `make energy-fit` fitted to gate-level runs of the synthesised core."
    Path(table).write_text("\n".join([header, "event,unit,pj", *fitted_rows(runs), ""]))
    print(f"wrote {table}")


if __name__ == "__main__":
    main(*sys.argv[1:])
