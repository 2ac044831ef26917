// The rows of weft.def, linked and laid out, for the printers.
#ifndef RTL_SPEC_TABLE_H
#define RTL_SPEC_TABLE_H

#include <stdbool.h>

typedef enum {
  IS_PARAMETER,
  IS_CONSTANT,
  IS_STAGES,
  IS_ENUM,
  IS_VALUE,
  IS_FORMAT,
  IS_FIELD,
  IS_OPCODE,
  IS_REGISTER,
  IS_BITS
} kind;

typedef struct row {
  kind kind;
  const char *name, *meaning;
  const char *type;            // a field's kind or enum, an opcode's unit, or the access to a register or its bits
  const char *queue_name;      // of a unit, or of the state that waits for that queue
  const char *format_name;     // of a unit
  long value;                  // also a field's lowest bit and a register's offset
  long size;                   // bits of a field, enum or format; words of a register
  long spare;                  // reserved bits after a field
  long least, most, multiple;  // of a parameter; an enum's `most` counts its values, and a count's bounds it
  bool is_record;              // a format with no header
  long reset;                  // of a register or its bits
  const struct row *parent;
  const struct row *choices;                // of a field
  const struct row *unit, *queue, *format;  // of an opcode; a unit has the last two
} row;

extern row *const table_begin, *const table_end;

#define EACH(item, of_kind)                                                                                       \
  for (row *item = table_begin; item < table_end; item++) /* NOLINT(bugprone-macro-parentheses): a declaration */ \
    if ((item)->kind == (of_kind))
#define EACH_CHILD(item, of) \
  for (const row *item = (of) + 1; (item) < table_end && (item)->parent == (of); (item)++) /* NOLINT: as above */

// Numbers the values and packs the fields. Exits if the table contradicts itself.
void table_lay_out(void);

// NULL if there is none.
const row *table_find(kind of_kind, const char *name);
long table_constant(const char *name);
bool table_is_header(const row *format);
bool table_has_children(const row *item);

// The state in which a queue waits for a token from this one.
const row *table_wait_state(const row *queue);

// The result lasts for the next few calls, which is enough for one printf.
const char *upper(const char *name);

// Calls `print` with every count, width and position that C and Verilog share. `bits` is 0 for a plain integer.
void table_each_number(void (*print)(const char *group, const char *name, long value, long bits));

#endif
