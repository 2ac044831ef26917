# Joins netlist.v, area.txt and timing.txt into one table of area and worst path for each unit.
# Fails on a combinational loop or a missed clock.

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
    if (depth == 1 && name ~ /^(compute|drain)$/) add_units(child, name "/", 2)
  }
}

function plain(name) {
  sub(/^\\/, "", name)
  return name
}

FILENAME ~ /netlist.v$/ && $1 == "module" { current = plain($2); sub(/\(.*/, "", current) }
FILENAME ~ /netlist.v$/ && $1 ~ /weft_/ && $1 != "weft_sram" && $3 == "(" {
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

END {
  if (problem == "" && worst == 0) problem = "no path was timed"
  if (problem != "") { print "synthesis failed: " problem; exit 1 }
  add_units("weft_core", "", 1)
  printf "%-28s %10s %16s\n", "unit", "area, mm2", "worst path, ns"
  for (i = 1; i <= unit_count; i++) printf "%-28s %10.3f %16.2f\n", units[i], unit_area[units[i]] / 1e6, delay[units[i]]
  printf "%-28s %10.3f %16.2f\n", "weft_core, without SRAMs", area_of("weft_core") / 1e6, worst
  printf "critical path: %s\n", worst_path
  printf "clock: %.0f MHz, which %s the %.0f MHz constraint\n", 1000 / worst, worst <= period ? "meets" : "MISSES", 1000 / period
  exit worst > period
}
