# Reads the OPERATOR and KERNEL lines of this folder, which operator.h explains, and writes operators.h: the lists of
# operators and kernels, the members that hold typed attributes, and each operator's table of attributes.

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

/^(OPERATOR|KERNEL)\(/ {
  while ($0 !~ /;$/ && (getline rest) > 0) $0 = $0 rest
  gsub(/ |\);$/, "")
  sub(/\(/, " ")
  # A comma inside brackets does not end an argument.
  while (match($0, /\([^(),]*,/)) $0 = substr($0, 1, RSTART + RLENGTH - 2) ":" substr($0, RSTART + RLENGTH)
  gsub(/,/, " ")
  if ($1 == "OPERATOR") add_operator()
  if ($1 == "OPERATOR") general = general " X(" $2 ")"
  else special = special " X(" $2 ")"
}

END {
  print "// Generated from the operators in driver/base/kernels."
  print "#define OPERATORS(X)" operators
  print "#define KERNELS(X)" special general
  print "#define OP_OWN_MEMBERS" members
  printf "%s", tables
}
