"""Fails if files depend on each other in a circle, by their objects' symbols or by their includes.

Give it the C files and the objects. An object is named as its source, with a folder before it and ".o" after it.
"""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

Use = tuple[str, str, str]  # a file, the file that it needs, and for what


def links(objects: list[str]) -> Iterator[Use]:
    listing = subprocess.run(["nm", "-APg", *objects], check=True, capture_output=True, text=True).stdout
    symbols = re.findall(r"^(?:.*/obj/)?(.+)\.o: (\S+) (\w)", listing, re.MULTILINE)
    homes = {name: file for file, name, kind in symbols if kind in "BDRT"}
    return ((file, homes[name], name) for file, name, kind in symbols if kind == "U" and name in homes)


def includes(sources: list[str]) -> Iterator[Use]:
    public = {Path(source).name: source for source in sources if Path(source).name.startswith("weft")}
    for source in sources:
        for header in re.findall(r'^#include "(.+)"', Path(source).read_text(), re.MULTILINE):
            yield source, public.get(header, header), "#include"


def reachable(start: str, needs: dict[str, dict[str, str]]) -> set[str]:
    found: set[str] = set()
    pending = [start]
    while pending:
        new = needs.get(pending.pop(), {}).keys() - found
        found |= new
        pending += new
    return found


def main(paths: list[str]) -> int:
    needs: dict[str, dict[str, str]] = defaultdict(dict)
    objects = [path for path in paths if path.endswith(".o")]
    for file, needed, reason in (*links(objects), *includes([path for path in paths if path not in objects])):
        needs[file].setdefault(needed, reason)
    reach = {file: reachable(file, needs) for file in needs}
    circles = {frozenset(other for other in reach[file] if file in reach.get(other, ())) for file in needs}
    for circle in sorted(map(sorted, filter(None, circles))):
        print(f"a cycle of {len(circle)} files:", file=sys.stderr)
        for file in circle:
            uses = ", ".join(f"{Path(other).name} ({why})" for other, why in needs[file].items() if other in circle)
            print(f"  {file} needs {uses}", file=sys.stderr)
    return int(any(circles))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
