#include "driver/base/hosted/file_claims.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/base/hosted/pool.h"

enum { MOST_LINKS = 40 };

typedef enum { READING, WRITING, ASKING } purpose;

// A file that does not exist yet is known by its folder and name. What does not exist has inode 0.
typedef struct {
  struct stat file, folder;
  char name[NAME_MAX + 1];
} identity;

typedef struct claim {
  struct claim *next;
  const char *path;
  purpose use;
  identity is;
} claim;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool active;
static pool memory;
static claim *claims;

void file_claims_begin(void) { active = true; }

void file_claims_end(void) {
  active = false;
  claims = NULL;
  pool_free(&memory);
}

static char *name_in(char *path) {
  char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

void file_follow_links(const char *given, char path[PATH_MAX]) {
  snprintf(path, PATH_MAX, "%s", given);
  char target[PATH_MAX];
  ssize_t length;
  for (int i = 0; i < MOST_LINKS && (length = readlink(path, target, sizeof target)) > 0; i++) {
    char *from = *target == '/' ? path : name_in(path);
    snprintf(from, (size_t)(path + PATH_MAX - from), "%.*s", (int)length, target);
  }
}

static identity identify(const char *given) {
  identity is = {0};
  char path[PATH_MAX];
  file_follow_links(given, path);
  snprintf(is.name, sizeof is.name, "%.*s", NAME_MAX, name_in(path));
  *name_in(path) = 0;
  if (stat(given, &is.file) != 0) is.file.st_ino = 0;
  if (stat(*path ? path : ".", &is.folder) != 0) is.folder.st_ino = 0;
  return is;
}

static bool same_inode(const struct stat *a, const struct stat *b) {
  return a->st_ino && a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

static bool same_file(const identity *a, const identity *b) {
  return same_inode(&a->file, &b->file) || (same_inode(&a->folder, &b->folder) && strcmp(a->name, b->name) == 0);
}

static weft_status overwrites(const char *output, const char *input) {
  return WEFT_FAIL(WEFT_BAD_INPUT, "the output %s would overwrite %s, which this command reads", output, input);
}

static weft_status check(const claim *wanted, const claim *held) {
  if (held->use == READING) return wanted->use == READING ? WEFT_OK : overwrites(wanted->path, held->path);
  if (wanted->use == READING) return overwrites(held->path, wanted->path);
  if (wanted->use == ASKING) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT, "two outputs would go to one file: %s and %s", held->path, wanted->path);
}

static weft_status hold(claim wanted) {
  wanted.next = claims;
  wanted.path = pool_format(&memory, "%s", wanted.path);
  claim *held = wanted.path ? pool_copy(&memory, &wanted, sizeof wanted) : NULL;
  if (held) claims = held;
  return held ? WEFT_OK : WEFT_NO_MEMORY;
}

// An input is held even when it is refused, so that nothing writes to it on the way out.
static weft_status settle(const claim *wanted) {
  const claim *held = claims;
  while (held && !same_file(&held->is, &wanted->is)) held = held->next;
  bool is_new = wanted->use == READING ? !held || held->use != READING : wanted->use == WRITING && !held;
  if (is_new) WEFT_TRY(hold(*wanted));
  return held ? check(wanted, held) : WEFT_OK;
}

static weft_status request(const char *path, purpose use) {
  if (!active) return WEFT_OK;
  claim wanted = {.path = path, .use = use, .is = identify(path)};
  if (wanted.is.file.st_ino ? !S_ISREG(wanted.is.file.st_mode) : use == READING) return WEFT_OK;
  pthread_mutex_lock(&lock);
  weft_status status = settle(&wanted);
  pthread_mutex_unlock(&lock);
  return status;
}

weft_status file_claim_input(const char *path) { return request(path, READING); }
weft_status file_claim_output(const char *path) { return request(path, WRITING); }
weft_status file_check_not_input(const char *path) { return request(path, ASKING); }
