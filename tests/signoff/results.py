"""What a shard leaves behind: JUnit XML whose properties hold its provenance and its figures."""

import json
import re
import xml.etree.ElementTree as xml
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FORMAT = "1"


@dataclass
class Case:
    name: str
    failure: str = ""
    skipped: str = ""  # the reason
    repeat: str = ""  # a command that shows the failure again


@dataclass
class Result:
    shard: str
    provenance: dict[str, str] = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)
    cpu_seconds: float = 0


def printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]", "?", text)


def to_xml(result: Result) -> xml.Element:
    suite = xml.Element("testsuite", name=result.shard, tests=str(len(result.cases)), time=f"{result.cpu_seconds:.2f}")
    suite.set("failures", str(sum(bool(case.failure) for case in result.cases)))
    suite.set("errors", "0")  # Jenkins's schema needs it; whatever goes wrong here counts as a failure
    suite.set("skipped", str(sum(bool(case.skipped) for case in result.cases)))
    properties = xml.SubElement(suite, "properties")
    for name, value in {"format": FORMAT, **result.provenance, "figures": json.dumps(result.figures)}.items():
        xml.SubElement(properties, "property", name=name, value=value)
    for case in result.cases:
        element = xml.SubElement(suite, "testcase", classname=result.shard, name=printable(case.name))
        if case.failure:
            xml.SubElement(element, "failure", message=printable(case.failure)).text = printable(case.repeat)
        if case.skipped:
            xml.SubElement(element, "skipped", message=printable(case.skipped))
    return suite


def write(results: list[Result], path: Path) -> None:
    root = xml.Element("testsuites")
    root.extend(map(to_xml, results))
    xml.indent(root)
    partial = path.with_name(path.name + ".new")
    partial.write_bytes(xml.tostring(root, encoding="utf-8", xml_declaration=True))
    partial.replace(path)


def read_cases(root: xml.Element) -> list[Case]:
    """Of any JUnit file."""
    cases = []
    for element in root.iter("testcase"):
        case = Case(element.get("name", ""))
        for child in element:
            if child.tag in ("failure", "error"):
                case.failure, case.repeat = child.get("message") or child.tag, child.text or ""
            if child.tag == "skipped":
                case.skipped = child.get("message") or child.tag
        cases.append(case)
    return cases


def read(path: Path) -> Result:
    """Raises OSError or ValueError."""
    try:
        suite = xml.parse(path).getroot()[0]
    except (xml.ParseError, IndexError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    properties = {element.get("name", ""): element.get("value", "") for element in suite.iter("property")}
    if properties.pop("format", None) != FORMAT:
        raise ValueError(f"{path} is not in format {FORMAT}")
    figures = json.loads(properties.pop("figures", ""))
    return Result(suite.get("name", ""), properties, read_cases(suite), figures, float(suite.get("time", 0)))
