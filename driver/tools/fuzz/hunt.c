#include "driver/tools/fuzz/hunt.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  hunt *h;
  pthread_t caller;
  atomic_uint_fast64_t next, end;  // of the attempts that are still wanted
  pthread_mutex_t lock;            // for a failure
  weft_status status;
  char *message;
} party;

static void note_failure(party *p, uint64_t attempt, weft_status status) {
  pthread_mutex_lock(&p->lock);
  if (attempt < p->end) {
    p->end = attempt;
    p->status = status;
    free(p->message);
    p->message = strdup(weft_last_error());
  }
  pthread_mutex_unlock(&p->lock);
}

static weft_status try_seed(hunt *h, differential *d, uint64_t seed) {
  if (!d) return WEFT_OUT_OF_MEMORY();
  WEFT_TRY(attempt_draw(d, h->options->config, seed));
  WEFT_TRY(attempt_run(d, h->options));
  h->passed++;
  h->cycles += d->cycles;
  h->faults += d->faults;
  h->resets += d->resets;
  return WEFT_OK;
}

static void *work(void *context) {
  party *p = context;
  hunt *h = p->h;
  differential *d = calloc(1, sizeof *d);
  for (uint64_t attempt; !*h->stop && (attempt = p->next++) < p->end;) {
    weft_status status = try_seed(h, d, h->first_seed + attempt);
    if (status != WEFT_OK) note_failure(p, attempt, status);
    if (pthread_equal(pthread_self(), p->caller)) h->progress(h->context, (double)h->passed / (double)h->count);
  }
  free(d);
  return NULL;
}

weft_status hunt_run(hunt *h) {
  party p = {h, pthread_self(), 0, h->count, PTHREAD_MUTEX_INITIALIZER, WEFT_OK, NULL};
  pthread_t threads[HUNT_MOST_THREADS];
  int started = 0;
  // If a thread does not start, the others do its share.
  while (started + 1 < h->threads && pthread_create(&threads[started], NULL, work, &p) == 0) started++;
  work(&p);
  while (started-- > 0) pthread_join(threads[started], NULL);
  h->failed_seed = h->first_seed + p.end;
  if (p.status != WEFT_OK) weft_set_error("%s", p.message ? p.message : "out of host memory");
  free(p.message);
  return p.status;
}
