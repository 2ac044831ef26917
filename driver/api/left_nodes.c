#include "driver/api/left_nodes.h"

#include <pthread.h>

#include "driver/api/arguments.h"
#include "driver/base/hosted/text.h"
#include "weft_session.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static text_buffer entries;

void left_nodes_clear(void) {
  pthread_mutex_lock(&lock);
  text_free(&entries);
  pthread_mutex_unlock(&lock);
}

static void print_field(const char *before, const char *text) {
  text_append_string(&entries, before);
  text_quoted(&entries, text ? text : "");
}

void weft_leave_node(const char *name, const char *op, const char *reason) {
  pthread_mutex_lock(&lock);
  print_field(entries.size ? ",\n{\"name\": " : "{\"name\": ", name);
  print_field(", \"op\": ", op);
  print_field(", \"reason\": ", reason);
  text_append_string(&entries, "}");
  pthread_mutex_unlock(&lock);
}

weft_status weft_left_nodes_json(char **json) {
  REQUIRE(json);
  text_buffer text = {0};
  pthread_mutex_lock(&lock);
  text_printf(&text, "[%s]\n", text_string(&entries));
  text.failed |= entries.failed;
  pthread_mutex_unlock(&lock);
  return text_hand_over(&text, json);
}
