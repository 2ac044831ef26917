// The signals that go into the waves, named as Verilator names them, so that one viewer set-up serves both.
#ifndef SIM_VPI_MODULE_SIGNALS_H
#define SIM_VPI_MODULE_SIGNALS_H

#include <stddef.h>
#include <vpi_user.h>

#include "weft_status.h"

typedef enum { ENTRY_SCOPE, ENTRY_SIGNAL, ENTRY_SCOPE_END } entry_kind;

typedef struct {
  entry_kind kind;
  char *name;  // a vector's ends with its range
  vpiHandle handle;
  int bits;
  size_t offset;  // in a snapshot, which holds one character for each bit of each signal
} signal_entry;

// The hierarchy in the order in which a file declares it.
typedef struct {
  signal_entry *entries;
  size_t count, room, bits;
} signal_list;

// Lists every scope, and the signals of those that `scopes` wants. Clear the list even if this fails.
WEFT_CHECKED weft_status signals_find(signal_list *list, vpiHandle core, const char *scopes);
void signals_clear(signal_list *list);

// The present value, highest bit first, valid until the next call.
const char *signal_value(const signal_entry *signal);

#endif
