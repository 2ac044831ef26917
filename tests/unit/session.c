// weft_session.h, through public headers alone. The plug-ins' own tests bring the importers in.
#include <stdlib.h>
#include <string.h>

#include "tests/unit/test.h"
#include "weft.h"

// Twice the sum of four bytes.
static const char doubler[] =
    "graph 2\n"
    "tensor %0 \"x\" int8 (1, 4)\n"
    "tensor %1 \"w\" int8 (1, 4) data 02020202\n"
    "tensor %2 \"y\" int8 (1, 1)\n"
    "layer 0 \"sum\" \"FULLY_CONNECTED\" %2\n"
    "inputs (%0)\n"
    "node %2 = matmul (%0, %1) layer 0 low -128 high 127\n"
    "outputs (%2)\n"
    "end\n";

static weft_status try_option(const char *key, const char *value, weft_session **session) {
  return weft_session_create(&key, &value, key != NULL, session);
}

// The part outlives its session.
static weft_part *make_part(const char *key, const char *value) {
  weft_session *session;
  weft_part *part;
  CHECK_OK(try_option(key, value, &session));
  CHECK_OK(weft_part_create(session, doubler, strlen(doubler), &part));
  weft_session_destroy(session);
  return part;
}

static void run(weft_part *part) {
  int8_t x[] = {1, 2, 3, 4}, y = 0;
  weft_argument input = {.tensor = {{WEFT_INT8, 2, {1, 4}}, x}}, output = {.tensor.data = &y};
  CHECK_OK(weft_part_prepare(part, &input, 1, &output, 1));
  CHECK_OK(weft_part_run(part, &input, 1, &output, 1));
  CHECK_EQUAL(y, 20);
}

static weft_device *open_shared(const char *backend) {
  weft_device *device;
  CHECK_OK(weft_shared_open(&(weft_device_options){sizeof(weft_device_options), .backend = backend}, NULL, &device));
  return device;
}

static weft_report totals(weft_device *device) {
  weft_report sums;
  weft_device_totals(device, &sums, sizeof sums, false);
  return sums;
}

static bool reports_say(const char *text) {
  char *json;
  CHECK_OK(weft_shared_reports_json(&json));
  bool found = strstr(json, text) != NULL;
  free(json);
  return found;
}

TEST(a_part_follows_the_shared_device) {
  weft_part *part = make_part(NULL, NULL);
  weft_device *device = open_shared("func");
  run(part), run(part);
  CHECK(totals(device).samples == 2 && totals(device).cost.macs == 8 && totals(device).cost.cycles == -1);
  CHECK(reports_say("\"backend\": \"func\"") && reports_say("\"samples\": 2"));
  device = open_shared("cycle");
  run(part);
  CHECK(totals(device).samples == 1 && totals(device).cost.cycles > 0);
  weft_part_destroy(part);
  CHECK_EQUAL(weft_device_allocated_bytes(device), 0);
  CHECK_OK(weft_shared_close());
}

TEST(a_core_of_its_own_counts_with_the_shared_one) {
  weft_device *device = open_shared("cycle");
  weft_part *usual = make_part("backend", "cycle"), *slow = make_part("latency", "500");
  run(slow);
  int64_t slow_cycles = totals(device).cost.cycles;
  CHECK_EQUAL(weft_device_allocated_bytes(device), 0);
  run(usual);
  CHECK(weft_device_allocated_bytes(device) > 0);
  CHECK(totals(device).samples == 2 && slow_cycles > 1000 && totals(device).cost.cycles - slow_cycles < 1000);
  weft_part_destroy(usual), weft_part_destroy(slow);
  CHECK_OK(weft_shared_close());
}

TEST(the_shared_device_stays_while_its_memory_is_in_use) {
  weft_device *device = open_shared("func");
  weft_address address;
  CHECK_OK(weft_device_allocate(device, 1, &address));
  CHECK_FAILS(weft_shared_close(), WEFT_BAD_INPUT, "still in use");
  CHECK_OK(weft_device_free(device, address));
  CHECK_OK(weft_shared_close());
}

TEST(bad_options_are_refused_at_once) {
  weft_session *session;
  CHECK_FAILS(try_option("colour", "red", &session), WEFT_BAD_INPUT, "no option 'colour'");
  CHECK_FAILS(try_option("backend", "gpu", &session), WEFT_BAD_INPUT, "gpu");
  CHECK_FAILS(try_option("array_size", "7", &session), WEFT_BAD_INPUT, "array_size");
  CHECK_FAILS(try_option("lockstep", "2", &session), WEFT_BAD_INPUT, "lockstep");
  CHECK_FAILS(try_option("config", test_temporary("absent.cfg"), &session), WEFT_IO, "absent.cfg");
  CHECK(!session);
}
