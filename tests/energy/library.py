"""The cells of a Liberty file, in nanoseconds, picofarads and picojoules."""

from pathlib import Path
from typing import Any

import numpy as np
from liberty.parser import parse_liberty
from numpy.typing import NDArray
from scipy.interpolate import RegularGridInterpolator

Reals = NDArray[np.float64]
MOST_INPUTS = 4


def text(value: Any) -> str:
    return str(value).strip('"')


class Cell:
    """A flip-flop, whose `inputs` are its D, or a gate with one output."""

    def __init__(self, library: Any, name: str) -> None:
        self.library = library
        group = next(cell for cell in library.get_groups("cell") if text(cell.args[0]) == name)
        self.pins = {text(pin.args[0]): pin for pin in group.get_groups("pin")}
        outputs = [name for name, pin in self.pins.items() if text(pin["direction"]) == "output"]
        self.clock = next((text(ff["clocked_on"]) for ff in group.get_groups("ff")), None)
        self.inputs = [name for name in self.pins if name not in (*outputs, self.clock)]
        if len(outputs) != 1 or len(self.inputs) > (1 if self.clock else MOST_INPUTS) or group.get_groups("latch"):
            raise SystemExit(f"{name} is neither a plain flip-flop nor a gate with up to {MOST_INPUTS} inputs")
        self.output = outputs[0]

    def truth(self) -> int:
        """Bit i is the output for the inputs that the bits of i are."""
        function = self.pins[self.output].get_boolean_function("function")
        rows = ({pin: bool(i >> bit & 1) for bit, pin in enumerate(self.inputs)} for i in range(1 << len(self.inputs)))
        values = (function.xreplace({symbol: row[symbol.name] for symbol in function.free_symbols}) for row in rows)
        return sum(bool(value) << i for i, value in enumerate(values))

    def capacitance(self, pin: str) -> float:
        return float(self.pins[pin]["capacitance"])

    def look_up(self, table: Any, load: Reals, slew: Reals) -> Reals:
        """Past a table's end its last segment goes on, as in a timing tool."""
        template = next(group for group in self.library.groups if group.args == table.args)
        axes = [axis for axis in (1, 2) if f"index_{axis}" in table]
        grid = [table.get_array(f"index_{axis}").ravel() for axis in axes]
        at = [load if "capacitance" in text(template[f"variable_{axis}"]) else slew for axis in axes]
        values = table.get_array("values").reshape([len(points) for points in grid])
        return np.asarray(RegularGridInterpolator(grid, values, bounds_error=False, fill_value=None)(np.stack(at, -1)))

    def mean(self, pin: str, group: str, kinds: tuple[str, str], load: Reals, slew: Reals) -> Reals:
        """Over rising and falling, and over the inputs that may be the cause."""
        tables = [table for arc in self.pins[pin].get_groups(group) for kind in kinds for table in arc.get_groups(kind)]
        return sum((self.look_up(table, load, slew) / len(tables) for table in tables), np.zeros_like(load))

    def delay(self, load: Reals, slew: Reals) -> Reals:
        return self.mean(self.output, "timing", ("cell_rise", "cell_fall"), load, slew)

    def slew(self, load: Reals, slew: Reals) -> Reals:
        return self.mean(self.output, "timing", ("rise_transition", "fall_transition"), load, slew)

    def internal_energy(self, pin: str, load: Reals, slew: Reals) -> Reals:
        """Of one toggle of the pin."""
        return self.mean(pin, "internal_power", ("rise_power", "fall_power"), load, slew)


def read_library(path: Path) -> Any:
    library = parse_liberty(path.read_text())
    units = text(library["time_unit"]), text(library["voltage_unit"]), *map(text, library["capacitive_load_unit"])
    if (units[0], units[1], float(units[2]), units[3].lower()) != ("1ns", "1V", 1, "pf"):
        raise SystemExit(f"{path}: expected the units ns, V and pF, got {units}")
    return library
