// Self-registering CUnit tests. A file is a suite; TEST=text runs the tests whose "suite.name" holds that text.
#ifndef TESTS_UNIT_TEST_H
#define TESTS_UNIT_TEST_H

#include <CUnit/CUnit.h>
#include <stdbool.h>
#include <stdint.h>

#include "weft_status.h"

void test_register(const char *file, const char *name, void (*run)(void));

#define TEST(name)                                                                                         \
  static void name(void);                                                                                  \
  __attribute__((constructor)) static void register_##name(void) { test_register(__FILE__, #name, name); } \
  static void name(void)

// Records an assertion whose failure carries a message and the current seed.
void test_assert(bool holds, const char *file, int line, const char *format, ...) WEFT_PRINTF(4);
_Noreturn void test_abandon(void);

// Each of these ends the test when it fails.
#define CHECK_THAT(condition, ...)                        \
  do {                                                    \
    bool holds_ = (condition);                            \
    test_assert(holds_, __FILE__, __LINE__, __VA_ARGS__); \
    if (!holds_) test_abandon();                          \
  } while (0)
#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)
#define CHECK_OK(call) CHECK_THAT((call) == WEFT_OK, "%s: %s", #call, weft_last_error())
#define CHECK_EQUAL(got, want)                                                 \
  do {                                                                         \
    long long got_ = (long long)(got), want_ = (long long)(want);              \
    CHECK_THAT(got_ == want_, "%s is %lld, expected %lld", #got, got_, want_); \
  } while (0)
#define CHECK_FAILS(call, status, text) \
  CHECK_THAT((call) == (status) && strstr(weft_last_error(), text), "%s: got \"%s\"", #call, weft_last_error())

// Runs the body with seeds 1 to count, or only with SEED. Each pass reseeds test_random.
#define FOR_SEEDS(count) for (uint64_t seed = 0; (seed = test_next_seed(seed, count)) != 0;)
uint64_t test_next_seed(uint64_t previous, uint64_t count);
uint64_t test_random(void);
int64_t test_between(int64_t least, int64_t most);
void test_fill(void *bytes, size_t size);

// The path of "NAME/FILE" among the models of `make examples` or else in $MODELS, valid until the next call. If the
// first file that a test asks for is missing, the test ends as skipped, so ask before allocating. If a later one is
// missing, or any under CI with $MODELS set, it fails.
const char *test_model_file(const char *relative);

// A path in a folder that is removed when the tests end, valid for the next few calls.
const char *test_temporary(const char *name);

#endif
