#!/bin/sh
# Prints docs/reference/commands.md from the help of the `weft` command that is given.
set -eu
weft=$1
help() { printf '```text\n\n%s\n\n```\n\n' "$("$weft" "$@" --help)"; }

pages() {
  printf '# Commands and options\n\n%s\n\n' \
    '`make docs` copies this from `--help`. [The `weft` command](cli.md) explains the files and the reports.'
  help
  for command in $("$weft" --help | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
    printf '## weft %s\n\n' "$command"
    help "$command"
  done
}

# A paragraph of options that an earlier command has too is cut down to their names.
pages | awk -v RS= '
  /^## / { command = $3 }
  /^ +-/ && $0 in first {
    count = split($0, lines, "\n")
    $0 = "  As for `weft " first[$0] "`:"
    for (i = 1; i <= count; i++) if (match(lines[i], /^  (-.,|   ) --[a-z-]+/)) $0 = $0 " " substr(lines[i], 7, RLENGTH - 6)
  }
  /^ +-/ { first[$0] = command }
  { printf "%s%s\n", NR == 1 || opened || $0 == "```" ? "" : "\n", $0; opened = $0 == "```text" }'
