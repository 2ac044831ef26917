// The scheduler's test for a race, against the bytes that two instructions really touch.
#include <string.h>

#include "compiler/schedule/footprint.h"
#include "tests/unit/test.h"

enum { REGION_BYTES = 2048 };

typedef struct {
  int64_t offset, bytes, count[2], stride[2];
} slices;

static slices random_slices(int64_t pixel, bool touched[REGION_BYTES]) {
  slices s = {.offset = test_between(0, 200)};
  s.bytes = test_between(1, pixel / 2);
  for (int i = 0; i < 2; i++) s.count[i] = test_between(1, 4);
  s.stride[0] = pixel * test_between(1, 2);
  s.stride[1] = pixel * test_between(4, 6) + (test_between(0, 7) ? 0 : test_between(0, 8));
  memset(touched, 0, REGION_BYTES);
  for (int64_t i = 0; i < s.count[0] * s.count[1]; i++) {
    memset(&touched[s.offset + i % s.count[0] * s.stride[0] + i / s.count[0] * s.stride[1]], true, s.bytes);
  }
  return s;
}

TEST(no_shared_byte_is_missed_and_channel_slices_are_told_apart) {
  weft_config config = weft_config_reference();
  int missed = 0, told_apart = 0;
  FOR_SEEDS(5000) {
    bool read[REGION_BYTES], written[REGION_BYTES], shared = false;
    int64_t pixel = test_between(2, 40);
    slices r = random_slices(pixel, read), w = random_slices(pixel, written);
    weft_instr load = {.header.opcode = WEFT_OP_LOAD};
    load.load = (weft_load_fields){.offset = r.offset,
                                   .bytes = r.bytes,
                                   .rows = r.count[0],
                                   .planes = r.count[1],
                                   .row_stride = r.stride[0],
                                   .plane_stride = r.stride[1]};
    weft_instr drain = {.header.opcode = WEFT_OP_DRAIN};
    drain.drain = (weft_drain_fields){.offset = w.offset,
                                      .channels = w.bytes,
                                      .width = w.count[0],
                                      .height = w.count[1],
                                      .x_stride = w.stride[0],
                                      .y_stride = w.stride[1],
                                      .output = WEFT_OUTPUT_BYTE};
    footprint a, b;
    footprint_of(&config, &load, &a);
    footprint_of(&config, &drain, &b);
    for (int i = 0; i < REGION_BYTES; i++) shared |= read[i] && written[i];
    missed += shared && !(footprints_conflict(&a, &b) && footprints_conflict(&b, &a));
    bool interleaved = a.ranges[0].begin < b.ranges[0].end && b.ranges[0].begin < a.ranges[0].end;
    told_apart += interleaved && !footprints_conflict(&a, &b);
  }
  CHECK_EQUAL(missed, 0);
  CHECK(told_apart > 0);
}
