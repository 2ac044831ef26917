# Checks that includes run one way. Give it the C files and the Python package, and in `public` the headers that are
# included by bare name.

BEGIN {
  # The longest folder that holds a file decides which folders the file may include.
  base = "driver/base/ rtl/"
  allowed["rtl/"] = "rtl/"
  allowed["driver/base/"] = allowed["waves/"] = base
  allowed["sim/"] = "sim/ " base
  allowed["sim/soc/firmware/"] = "sim/soc/ driver/runtime/ driver/core/ driver/platforms/ " base
  allowed["compiler/"] = "compiler/ " base
  allowed["compiler/verify/"] = "compiler/verify/ compiler/graph/ compiler/program/ " base
  allowed["driver/core/"] = "driver/core/ " base
  allowed["driver/runtime/"] = "driver/runtime/ driver/core/ " base
  allowed["driver/platforms/"] = "driver/platforms/ " base
  allowed["driver/api/"] = "driver/api/ driver/runtime/ driver/core/ driver/platforms/ compiler/ sim/ " base
  allowed["driver/tools/"] = "driver/tools/ " allowed["driver/api/"]
  allowed["driver/cli/"] = "driver/cli/ " allowed["driver/tools/"]
  allowed["tests/"] = "tests/ driver/ compiler/ sim/ rtl/"
  # Frameworks and examples are users' programs, which see every public header and no other.
  split("driver/pjrt/ driver/tvm/ driver/ort/ driver/litert/ docs/", users, " ")
  for (i in users) is_user[users[i]] = allowed[users[i]] = users[i]

  count = split(public, headers, " ")
  for (i = 1; i <= count; i++) {
    name = headers[i]
    sub(/.*\//, "", name)
    home[name] = headers[i]
    while ((getline line < headers[i]) > 0) declarations = declarations " " line
    close(headers[i])
  }
}

function folder_of(file,    folder, longest) {
  for (folder in allowed) if (index(file, folder) == 1 && length(folder) > length(longest)) longest = folder
  return longest
}

function may_include(file, header,    folders, i) {
  split(allowed[folder_of(file)], folders, " ")
  for (i in folders) if (index(header, folders[i]) == 1) return 1
  return 0
}

/^#include "/ {
  split($0, quoted, "\"")
  header = quoted[2]
  if (header in home) {
    if (folder_of(FILENAME) in is_user) next
    header = home[header]
  }
  is_ours = header ~ /^(rtl|sim|compiler|driver|waves|tests|docs)\//
  if (header ~ /\.\.\// || (is_ours && !may_include(FILENAME, header))) {
    printf "%s:%d: %s may not include %s\n", FILENAME, FNR, folder_of(FILENAME), header > "/dev/stderr"
    failed = 1
  }
}

# Python has no includes, so what it takes from the library must stand in a public header.
FILENAME ~ /\.py$/ {
  for (rest = $0; match(rest, /lib\.weft_[a-z0-9_]+/); rest = substr(rest, RSTART + RLENGTH)) {
    name = substr(rest, RSTART + 4, RLENGTH - 4)
    if (index(declarations, name "(")) continue
    printf "%s:%d: no public header declares %s\n", FILENAME, FNR, name > "/dev/stderr"
    failed = 1
  }
}

END { exit failed }
