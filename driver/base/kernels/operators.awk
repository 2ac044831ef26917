# Reads the OPERATOR, KERNEL and RECIPE lines of this folder, which operator.h explains, and writes operators.h: the lists of
# operators and kernels, the members that hold typed attributes, and each operator's table of attributes.
# With `-v manual=1` it writes the manual's table instead.

BEGIN {
  type["FLAG"] = "bool %s"
  type["INT"] = "int64_t %s"
  type["AXES"] = "int64_t %s[WEFT_MAX_RANK]"
  type["SET"] = "uint32_t %s"
  type["REAL"] = "double %s"
}

function add_attribute(op, text,    part) {
  split(text, part, /[(:)]/)
  if (part[2] == "") return "OP_" part[1] ", "
  own = own sprintf(part[1] == "CHOICE" ? part[3] " %s" : type[part[1]], part[2]) "; "
  return sprintf("OP_%s(%s, %s%s), ", part[1], op, part[2], part[3] == "" ? "" : ", " part[3])
}

function add_operator(    i, table) {
  own = ""
  for (i = 6; i <= NF; i++) table = table add_attribute($2, $i)
  operators = operators sprintf(" \\\n  X(%s, %s)", toupper($2), $2)
  if (own != "") members = members sprintf(" \\\n  struct { %s} %s;", own, $2)
  tables = tables sprintf("#define OP_ATTRIBUTES_%s %s\n", $2, table)
}

function manual_row(    i, part, shown) {
  for (i = 6; i <= NF; i++) {
    split($i, part, /[(:)]/)
    shown = shown (i > 6 ? ", " : "") (part[2] == "" ? tolower($i) : "`" part[2] "` (" tolower(part[1]) ")")
  }
  sub(/^ inputs: /, " Inputs: ", contract)
  rows = rows sprintf("| `%s` |%s | %s |\n", $2, contract, shown)
}

/^(OPERATOR|KERNEL|RECIPE)\(/ {
  while ($0 !~ /;$/ && (getline rest) > 0) $0 = $0 rest
  gsub(/ |\);$/, "")
  sub(/\(/, " ")
  # A comma inside brackets does not end an argument.
  while (match($0, /\([^(),]*,/)) $0 = substr($0, 1, RSTART + RLENGTH - 2) ":" substr($0, RSTART + RLENGTH)
  gsub(/,/, " ")
  if ($1 == "KERNEL") special = special " X(" $2 ")"
  else if ($1 == "RECIPE") recipes = recipes " X(" $2 ")"
  else {
    general = general " X(" $2 ")"
    add_operator()
    manual_row()
  }
}

{ contract = /^\/\// ? contract substr($0, 3) : "" }

END {
  if (manual) {
    print "# The graph's operators\n\nGenerated from `driver/base/kernels` by `make docs`."
    print "[The graph](graph.md#attributes) explains the attributes. \"8-bit\" is int8 or uint8, and images are NHWC.\n"
    printf "| Operator | Contract | Attributes |\n|---|---|---|\n%s", rows
    exit
  }
  print "// Generated from the operators in driver/base/kernels."
  print "#define OPERATORS(X)" operators
  print "#define KERNELS(X)" special general
  print "#define RECIPES(X)" recipes
  print "#define OP_OWN_MEMBERS" members
  printf "%s", tables
}
