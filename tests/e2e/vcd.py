"""Reads a waveform for the tests: VCD directly, and FST through GTKWave's fst2vcd."""

import bisect
import subprocess

CYCLE = 10


class Waves:
    """Signals by their path from under the core, without their bit range."""

    def __init__(self, path):
        if path.suffix == ".fst":
            text = subprocess.run(["fst2vcd", path], capture_output=True, text=True, check=True).stdout
        else:
            text = path.read_text()
        header, _, body = text.partition("$enddefinitions $end\n")
        self.codes, self.full_names, self.times = {}, set(), []
        self._read_header(header)
        self._changes = {code: ([], []) for code in self.codes.values()}
        self._read_changes(body)
        self.cycles = [time // CYCLE for time in self.times if time % CYCLE == 0]

    def _read_header(self, header):
        scopes = []
        for words in map(str.split, header.splitlines()):
            if words[:1] == ["$scope"]:
                scopes.append(words[2])
            elif words[:1] == ["$upscope"]:
                scopes.pop()
            elif words[:1] == ["$var"]:
                self.codes[".".join([*scopes[1:], words[4]])] = words[3]
                self.full_names.add(".".join([*scopes, "".join(words[4:-1])]))

    def _read_changes(self, body):
        assert body.endswith("\n")
        for line in body.splitlines():
            if line[0] == "#":
                self.times.append(int(line[1:]))
            elif line[0] != "$":
                digits, code = line[1:].split() if line[0] == "b" else (line[0], line[1:])
                self._changes[code][0].append(self.times[-1])
                self._changes[code][1].append(digits)

    def changes(self, name):
        return self._changes[self.codes[name]]

    def digits(self, name, time):
        times, values = self.changes(name)
        return values[bisect.bisect_right(times, time) - 1]

    def at(self, name, cycle, signed=False):
        digits = self.digits(name, cycle * CYCLE)
        return int(digits, 2) - (1 << len(digits) if signed and digits[0] == "1" else 0)

    def where(self, *names):
        """The cycles in which all these bits are set."""
        return [cycle for cycle in self.cycles if all(self.at(name, cycle) for name in names)]

    def written(self):
        """What the core wrote through its memory port, as {address: byte}."""
        width = len(self.changes("m_axi_wstrb")[1][0])
        beats = [
            self.at("m_axi_awaddr", cycle) + width * beat
            for cycle in self.where("m_axi_awvalid", "m_axi_awready")
            for beat in range(self.at("m_axi_awlen", cycle) + 1)
        ]
        memory = {}
        for address, cycle in zip(beats, self.where("m_axi_wvalid", "m_axi_wready"), strict=True):
            data, strobes = self.at("m_axi_wdata", cycle).to_bytes(width, "little"), self.at("m_axi_wstrb", cycle)
            memory.update({address + lane: data[lane] for lane in range(width) if strobes >> lane & 1})
        return memory
