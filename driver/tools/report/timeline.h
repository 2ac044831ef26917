// What each queue did in one sample.
#ifndef DRIVER_TOOLS_REPORT_TIMELINE_H
#define DRIVER_TOOLS_REPORT_TIMELINE_H

#include "driver/api/ledger.h"
#include "driver/base/hosted/text.h"

// From `first` up to, and not including, `end`. `what` is a state or a layer.
typedef struct {
  uint64_t first, end;
  int what;
} timeline_span;

typedef struct {
  const program *program;
  uint64_t cycles;
  timeline_span *layers;                  // in order of completion; one with no instructions is empty
  timeline_span *instructions;            // by index, from start to retirement; `what` is the layer
  text_buffer changes[WEFT_QUEUE_COUNT];  // of state: a uint64_t each, of the cycle x WEFT_STATE_COUNT plus the state
  pool memory;
} timeline;

// Free it even if this fails.
WEFT_CHECKED weft_status timeline_init(timeline *t, const program *p);
void timeline_free(timeline *t);

// A weft_observer, whose context is the timeline.
void timeline_record(void *context, const weft_event *event);

// Takes the cycles of the sample that has just been recorded.
void timeline_finish(timeline *t, const ledger *l);

typedef void timeline_visitor(void *context, const timeline_span *span);

// Visits a queue's states in order. Each `resolution` cycles count as the state that most of them had.
void timeline_visit_states(const timeline *t, int queue, uint64_t resolution, timeline_visitor *visit, void *context);

// Visits the layers that have instructions, end to end in order of completion, each as long as its cycles.
void timeline_visit_layers(const timeline *t, timeline_visitor *visit, void *context);

#endif
