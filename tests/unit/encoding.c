#include "compiler/program/upgrade.h"
#include "tests/unit/test.h"
#include "weft_isa.h"

static const weft_instr small_load = {
    .header = {.opcode = WEFT_OP_LOAD, .give = 1 << WEFT_QUEUE_COMPUTE, .layer = 3},
    .load = {.sram = WEFT_SRAM_WEIGHT, .address = 5, .region = 2, .offset = 7, .bytes = 9, .rows = 1, .planes = 1}};

// Worked out from the manual, since a wrong table would fool everything that is generated from it.
TEST(a_load_has_its_pinned_encoding) {
  static const uint8_t pinned[WEFT_INSTR_BYTES] = {0x01, [2] = 0x20,  [4] = 0x03, [6] = 0xa1,  [9] = 0x90,
                                                   0x03, [13] = 0x80, 0x04,       [16] = 0x40, [25] = 0x10};
  uint8_t bytes[WEFT_INSTR_BYTES];
  CHECK_OK(weft_encode(&small_load, bytes));
  for (int i = 0; i < WEFT_INSTR_BYTES; i++) CHECK_THAT(bytes[i] == pinned[i], "byte %d is %#x", i, bytes[i]);
}

// The same load, from the manual of version 1.
static const uint8_t old_load[WEFT_INSTR_BYTES] = {0x01, 0x0d, 0x00, 0xa4, 0x00,        0x00,        0x90,
                                                   0x03, 0x00, 0x00, 0x80, [11] = 0x04, [13] = 0x40, [22] = 0x10};

TEST(an_instruction_of_version_1_keeps_its_fields) {
  uint8_t bytes[WEFT_INSTR_BYTES], expected[WEFT_INSTR_BYTES];
  memcpy(bytes, old_load, sizeof bytes);
  upgrade_encoding(bytes);
  CHECK_OK(weft_encode(&small_load, expected));
  CHECK(memcmp(bytes, expected, sizeof bytes) == 0);
}

TEST(an_illegal_instruction_of_version_1_stays_illegal) {
  enum { OPCODE = 3, OWN_TOKEN = 4, FIRST_RESERVED = 250 };
  static const int flips[] = {OPCODE, OWN_TOKEN, FIRST_RESERVED, 8 * WEFT_INSTR_BYTES - 1};
  for (size_t i = 0; i < sizeof flips / sizeof *flips; i++) {
    uint8_t bytes[WEFT_INSTR_BYTES];
    memcpy(bytes, old_load, sizeof bytes);
    bytes[flips[i] / 8] ^= 1 << flips[i] % 8;
    upgrade_encoding(bytes);
    CHECK_FAILS(weft_decode(bytes, &(weft_instr){0}), WEFT_BAD_INPUT, "unknown opcode");
  }
}

TEST(every_choice_has_spare_codes) {
  for (const weft_opcode_info *info = weft_opcodes; info->name; info++) {
    for (const weft_field_info *field = info->format; field->name; field++) {
      CHECK_THAT(2 * field->choice_count <= INT64_C(1) << field->bits, "%s is over half full", field->name);
    }
  }
}

TEST(every_opcode_round_trips) {
  FOR_SEEDS(50) {
    for (const weft_opcode_info *info = weft_opcodes; info->name; info++) {
      weft_instr instr, decoded;
      memset(&instr, 0, sizeof instr);
      instr.header.opcode = info->opcode;
      for (const weft_field_info *field = info->format; field->name; field++) {
        int64_t span = field->choices ? field->choice_count : field->most ? field->most + 1 : INT64_C(1) << field->bits;
        int64_t value = test_between(field->kind == WEFT_FIELD_COUNT, span - 1);
        weft_field_set(&instr, field, field->kind == WEFT_FIELD_SIGNED ? value - span / 2 : value);
      }
      uint8_t bytes[WEFT_INSTR_BYTES];
      CHECK_OK(weft_encode(&instr, bytes));
      CHECK_OK(weft_decode(bytes, &decoded));
      for (const weft_field_info *field = info->format; field->name; field++) {
        CHECK_EQUAL(weft_field_get(&decoded, field), weft_field_get(&instr, field));
      }
    }
  }
}

TEST(illegal_instructions_are_named) {
  uint8_t bytes[WEFT_INSTR_BYTES] = {0};
  weft_instr instr;
  CHECK_FAILS(weft_decode(bytes, &instr), WEFT_BAD_INPUT, "unknown opcode 0");
  CHECK_OK(weft_encode(&small_load, bytes));
  bytes[WEFT_INSTR_BYTES - 1] = 0x80;
  CHECK_FAILS(weft_decode(bytes, &instr), WEFT_BAD_INPUT, "reserved bit");
  instr = small_load;
  instr.load.rows = 0;
  CHECK_FAILS(weft_encode(&instr, bytes), WEFT_BAD_INPUT, "rows is 0");
  instr = small_load;
  instr.header.take = 1 << WEFT_QUEUE_LOAD;
  CHECK_FAILS(weft_encode(&instr, bytes), WEFT_BAD_INPUT, "own queue");
}

TEST(impossible_configurations_are_named) {
  weft_config reference = weft_config_reference(), config = reference;
  CHECK_OK(weft_config_check(&config));
  CHECK_FAILS(weft_config_set(&config, 0, 12), WEFT_BAD_INPUT, "array_size is 12, not a power of two");
  CHECK_FAILS(weft_config_set(&config, 0, 64), WEFT_BAD_INPUT, "outside 4 to 32");
  CHECK_OK(weft_config_set(&config, 0, 8));
  CHECK_FAILS(weft_config_match(&reference, &config), WEFT_BAD_INPUT, "array_size is 16, the device's is 8");
}
