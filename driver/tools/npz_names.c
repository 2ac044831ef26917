#include "driver/tools/npz_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "driver/base/hosted/file.h"

enum { NAME_LIMIT = 20000 };  // a third of ZIP's, which leaves room for the escapes

static bool is_unsafe(const char *name, const char *at) {
  bool climbs = (at == name || at[-1] == '/') && strncmp(at, "../", 3) == 0;
  return climbs || (at == name && *at == '/') || *at == '\\' || (uint8_t)*at < ' ';
}

static char *escaped(const char *name, pool *memory) {
  char *result = pool_alloc(memory, strlen(name) + 1, 3), *to = result;
  for (const char *at = name; result && *at;) {
    size_t length = is_unsafe(name, at) ? 0 : text_character_bytes(at);
    to = length ? mempcpy(to, at, length) : to + sprintf(to, "%%%02X", (uint8_t)*at);
    at += length ? length : 1;
  }
  return result;
}

static char *unescaped(const char *name, pool *memory) {
  char *result = pool_alloc(memory, strlen(name) + 1, 1);
  for (char *to = result; result && *name; to++) {
    bool escape = *name == '%' && isxdigit((uint8_t)name[1]) && isxdigit((uint8_t)name[2]);
    *to = (char)(escape ? strtol((char[]){name[1], name[2], 0}, NULL, 16) : *name);
    name += escape ? 3 : 1;
  }
  return result;
}

const char *npz_member_name(const npz_entry *entries, int count, int index, pool *memory) {
  const char *name = entries[index].name;
  bool own = *name && strlen(name) <= NAME_LIMIT;
  for (int i = 0; i < count && own; i++) own = i == index || strcmp(entries[i].name, name) != 0;
  if (!own) return pool_format(memory, "arr_%d.npy", index);
  name = escaped(name, memory);
  return name ? pool_format(memory, "%s.npy", name) : NULL;
}

// Only what `escaped` would have written is undone, so another program's "100%25" stays.
const char *npz_array_name(const char *member, pool *memory) {
  size_t length = strlen(member) - (file_has_suffix(member, ".npy") ? strlen(".npy") : 0);
  const char *name = pool_format(memory, "%.*s", (int)length, member);
  const char *plain = name ? unescaped(name, memory) : NULL, *again = plain ? escaped(plain, memory) : NULL;
  return !again ? NULL : strcmp(again, name) == 0 ? plain : name;
}
