# Checks that includes run one way. Give it the C files, and in `public` the headers that are included by bare name.

BEGIN {
  # The longest folder that holds a file decides which folders the file may include.
  base = "driver/base/ rtl/"
  allowed["rtl/"] = "rtl/"
  allowed["driver/base/"] = allowed["waves/"] = base
  allowed["sim/"] = "sim/ " base
  allowed["compiler/"] = "compiler/ " base
  allowed["compiler/verify/"] = "compiler/verify/ compiler/graph/ compiler/ops/ compiler/program/ " base
  allowed["driver/core/"] = "driver/core/ " base
  allowed["driver/runtime/"] = "driver/runtime/ driver/core/ " base
  allowed["driver/platforms/"] = "driver/platforms/ " base
  allowed["driver/api/"] = "driver/api/ driver/runtime/ driver/core/ driver/platforms/ compiler/ sim/ " base
  allowed["driver/tools/"] = "driver/tools/ " allowed["driver/api/"]
  split("cli pjrt tvm", ways, " ")
  for (i in ways) allowed["driver/" ways[i] "/"] = "driver/" ways[i] "/ " allowed["driver/tools/"]
  allowed["tests/"] = "tests/ driver/ compiler/ sim/ rtl/"
  allowed["docs/"] = "docs/"

  count = split(public, headers, " ")
  for (i = 1; i <= count; i++) {
    name = headers[i]
    sub(/.*\//, "", name)
    home[name] = headers[i]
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
    # Examples stand for users' programs, which see every public header and no other.
    if (FILENAME ~ /^docs\//) next
    header = home[header]
  }
  is_ours = header ~ /^(rtl|sim|compiler|driver|waves|tests|docs)\//
  if (header ~ /\.\.\// || (is_ours && !may_include(FILENAME, header))) {
    printf "%s:%d: %s may not include %s\n", FILENAME, FNR, folder_of(FILENAME), header > "/dev/stderr"
    failed = 1
  }
}

END { exit failed }
