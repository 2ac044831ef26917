// Runs the registered tests under CUnit.
#include <CUnit/Basic.h>
#include <ftw.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "driver/base/random.h"
#include "sim/settings.h"
#include "tests/unit/test.h"

static uint64_t current_seed, random_state;
static char temporary_folder[] = "/tmp/weft-test-XXXXXX";

void test_register(const char *file, const char *name, void (*run)(void)) {
  if (!CU_registry_initialized() && CU_initialize_registry() != CUE_SUCCESS) abort();
  const char *base = strrchr(file, '/') + 1;
  char suite_name[128], full_name[256];
  snprintf(suite_name, sizeof suite_name, "%.*s", (int)strcspn(base, "."), base);
  snprintf(full_name, sizeof full_name, "%s.%s", suite_name, name);
  const char *wanted = getenv("TEST");
  if (wanted && !strstr(full_name, wanted)) return;
  CU_pSuite suite = CU_get_suite(suite_name);
  if (!suite) suite = CU_add_suite(suite_name, NULL, NULL);
  if (!suite || !CU_add_test(suite, name, run)) abort();
}

void test_assert(bool holds, const char *file, int line, const char *format, ...) {
  char message[4096] = "";
  if (!holds) {
    int used = current_seed ? snprintf(message, sizeof message, "SEED=%llu: ", (unsigned long long)current_seed) : 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, sizeof message - (size_t)used, format, arguments);
    va_end(arguments);
  }
  CU_assertImplementation(holds, (unsigned)line, message, file, "", CU_FALSE);
}

void test_abandon(void) {
  current_seed = 0;
  longjmp(*CU_get_current_test()->pJumpBuf, 1);
}

uint64_t test_next_seed(uint64_t previous, uint64_t count) {
  const char *only = getenv("SEED");
  if (only && *only) {
    current_seed = previous ? 0 : strtoull(only, NULL, 0);
  } else {
    current_seed = previous < count ? previous + 1 : 0;
  }
  random_state = current_seed << 32;
  return current_seed;
}

uint64_t test_random(void) { return random_next(&random_state); }

int64_t test_between(int64_t least, int64_t most) {
  return least + (int64_t)(test_random() % (uint64_t)(most - least + 1));
}

void test_fill(void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) ((uint8_t *)bytes)[i] = (uint8_t)test_random();
}

const char *test_model_file(const char *relative) {
  static char path[PATH_MAX];
  static CU_pTest finder;
  const char *build = getenv("WEFT_BUILD"), *models = getenv("MODELS"), *ci = getenv("CI");
  bool has_models = models && *models;
  snprintf(path, sizeof path, "%s/examples/%s", build ? build : "build", relative);
  if (access(path, R_OK) != 0 && has_models) snprintf(path, sizeof path, "%s/%s", models, relative);
  if (access(path, R_OK) == 0) return finder = CU_get_current_test(), path;
  CHECK_THAT(!(has_models && ci && *ci) && finder != CU_get_current_test(), "%s is missing", path);
  printf("skipped %s: neither `make examples` nor MODELS=DIR gave %s\n", CU_get_current_test()->pName, relative);
  test_abandon();
}

const char *test_temporary(const char *name) {
  static char paths[8][PATH_MAX];
  static unsigned next;
  char *path = paths[next++ % 8];
  snprintf(path, PATH_MAX, "%s/%s", temporary_folder, name);
  return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position) {
  (void)status, (void)kind, (void)position;
  return remove(path);
}

// SystemC takes its timed events from a pool that it never frees.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer looks for this name.
const char *__lsan_default_suppressions(void) { return "leak:sc_event_timed::allocate"; }

int main(void) {
  if (CU_get_registry()->uiNumberOfTests == 0) {
    fprintf(stderr, "no test matches TEST=%s\n", getenv("TEST"));
    return 2;
  }
  if (!mkdtemp(temporary_folder)) return 2;
  settings_share_environment();
  CU_basic_set_mode(getenv("VERBOSE") ? CU_BRM_VERBOSE : CU_BRM_NORMAL);
  CU_basic_run_tests();
  unsigned failures = CU_get_number_of_failure_records();
  CU_cleanup_registry();
  nftw(temporary_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
  return failures != 0;
}
