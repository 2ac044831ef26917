# Joins netlist.v, area.txt, timing.txt and srams.csv into one table of area and worst path for each unit, and writes
# the totals to the file `summary`. Fails on a combinational loop or a missed clock.

# The library has no clock gate, so each counts as its LATCH, OR2X1 and AND2X2. The latch's area is that of its layout,
# since the Liberty file gives it none.
BEGIN { own_area["weft_clock_gate"] = 56 + 32 + 32 }

function copies_in(module, wanted,    total, i) {
  total = module == wanted
  for (i = 1; i <= kinds[module]; i++) total += copies[module, i] * copies_in(kind[module, i], wanted)
  return total
}

function area_of(module,    total, i) {
  total = own_area[module]
  for (i = 1; i <= kinds[module]; i++) total += copies[module, i] * area_of(kind[module, i])
  return total
}

function add_units(module, prefix, depth,    i, name, child) {
  for (i = 1; i <= children[module]; i++) {
    name = prefix child_name[module, i]
    child = child_module[module, i]
    if (!(name in unit_area)) units[++unit_count] = name
    unit_area[name] += area_of(child)
    if (depth == 1 && name ~ /^(compute|depthwise|drain)$/) add_units(child, name "/", 2)
  }
}

function plain(name) {
  sub(/^\\/, "", name)
  return name
}

FILENAME ~ /netlist.v$/ && $1 == "module" { current = plain($2); sub(/\(.*/, "", current) }
FILENAME ~ /netlist.v$/ && $1 ~ /weft_/ && $1 !~ /^weft_(sram|clock_gate)$/ && $3 == "(" {
  name = plain($2)
  gsub(/\[[0-9]+\]/, "", name)
  child_name[current, ++children[current]] = name
  child_module[current, children[current]] = plain($1)
}

FILENAME ~ /area.txt$/ && $1 == "===" { current = $2 == "design" ? "" : $2 }
FILENAME ~ /area.txt$/ && current != "" && NF == 2 && $1 ~ /^(\$paramod|\$extern|weft_)/ {
  kind[current, ++kinds[current]] = $1
  copies[current, kinds[current]] = $2
}
FILENAME ~ /area.txt$/ && /Chip area for module/ { own_area[current] = $NF }

FILENAME ~ /timing.txt$/ && $1 == "period" { period = $2 }
FILENAME ~ /timing.txt$/ && (/^loop found/ || /^Error/) { problem = $0 }
FILENAME ~ /timing.txt$/ && $1 == "path" {
  split($2, levels, "/")
  if ($3 > delay[$2]) delay[$2] = $3
  if ($3 > delay[levels[1]]) delay[levels[1]] = $3
  if ($3 > worst) { worst = $3; worst_path = $4 " -> " $5 }
}

FILENAME ~ /srams.csv$/ && FNR > 1 { split($0, row, ","); macros += row[2]; sram_bits += row[2] * row[3] * row[4] }

END {
  if (problem == "" && worst == 0) problem = "no path was timed"
  if (problem != "") { print "synthesis failed: " problem; exit 1 }
  add_units("weft_core", "", 1)
  printf "%-28s %10s %16s\n", "unit", "area, mm2", "worst path, ns"
  for (i = 1; i <= unit_count; i++) printf "%-28s %10.3f %16.2f\n", units[i], unit_area[units[i]] / 1e6, delay[units[i]]
  printf "%-28s %10.3f %16.2f\n", "weft_core, without SRAMs", area_of("weft_core") / 1e6, worst
  gates = copies_in("weft_core", "weft_clock_gate")
  printf "beside that: %d SRAM bits in %d macros; within it: %d clock gates\n", sram_bits, macros, gates
  printf "critical path: %s\n", worst_path
  printf "clock: %.0f MHz, which %s the %.0f MHz constraint\n", 1000 / worst, worst <= period ? "meets" : "MISSES", 1000 / period
  printf "{\"area_mm2\": %.3f, \"mhz\": %.1f, \"sram_bits\": %d, \"sram_macros\": %d, \"clock_gates\": %d}\n",
      area_of("weft_core") / 1e6, 1000 / worst, sram_bits, macros, gates > summary
  exit worst > period
}
