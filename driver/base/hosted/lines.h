// Reads the text files that people write: UTF-8 with or without a byte-order mark, and with LF, CRLF or CR line ends.
#ifndef DRIVER_BASE_HOSTED_LINES_H
#define DRIVER_BASE_HOSTED_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft_status.h"

#define LINES_UTF16_ADVICE "save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`"

// Receives a line that is not blank, without the spaces around it, and may change it. Lines count from 1.
typedef weft_status lines_visitor(void *context, char *line, int number);

// Stops at the visitor's first failure, and puts "name:number: " before its message.
WEFT_CHECKED weft_status lines_parse(const char *name, const uint8_t *bytes, size_t size, lines_visitor *visit,
                                     void *context);

// For a format that has a parser of its own. Refuses what holds a NUL, as binary files and UTF-16 do.
WEFT_CHECKED weft_status lines_check_text(const char *name, const uint8_t *bytes, size_t size);

// Cuts off the spaces around `text`, no-break spaces too, in place.
char *lines_trim(char *text);

// Turns each no-break space into spaces, in place.
void lines_plain_spaces(char *text);

// Splits in place into trimmed cells, which may be in double quotes. Empty cells at the end are dropped. The separator
// is the one of `separators` that the line holds most often outside quotes, or the first of those.
WEFT_CHECKED weft_status lines_split(char *line, const char *separators, char **cells, int capacity, int *count);

// A whole number: decimal, 0x, or with a spreadsheet's ".0". The message starts with `what`.
WEFT_CHECKED weft_status lines_number(const char *what, const char *text, int64_t least, int64_t most, int64_t *number);

// Refuses a format's version unless it is from 1 to `newest`.
WEFT_CHECKED weft_status lines_version(const char *text, int newest);

// Compares names without regard to letter case, spaces, '-' and '_'.
bool lines_same_name(const char *a, const char *b);

#endif
