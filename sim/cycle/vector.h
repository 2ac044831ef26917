// The vector unit: weft_vector.sv and weft_sequencer.sv. A slot is one pass over one row of a step. In each cycle in
// which the unit is not held, every slot moves on a stage.
#ifndef SIM_CYCLE_VECTOR_H
#define SIM_CYCLE_VECTOR_H

#include "sim/cycle/depthwise.h"
#include "sim/func/body.h"

namespace weft_cycle {

class Vector : public Unit, public Engine, Wiring {
 public:
  Vector(const sc_core::sc_module_name &name, const Shared &shared, Queue &queue, Matrix &matrix, Depthwise &depthwise)
      : Unit(name, shared.clock),
        Wiring(shared),
        queue(queue),
        matrix(matrix),
        depthwise(depthwise),
        lanes(std::max(weft_vector_lanes(&data.config), 1u)),
        passes(WEFT_VECTOR_WIDTH / lanes),
        write_stage(weft_vector_write_stage(&data.config)) {}

  void clear() override {
    Unit::clear();
    runs_from = ends = NEVER;
    tables_taken.fill(LONG_AGO);
  }

  void start(const Instruction &given, Cycle busy) override {
    instr = given;
    data.read_body(instr.vector, body);
    fits = data.fits(instr);
    slots.fill({});
    at = {};
    first_row = turn = 0;
    issuing = true;
    stored = false;
    moves_before = moves_after = 0;
    runs_from = since = busy + 1;
    ends = NEVER;
    wake(busy);
  }

  // The accumulator banks that drains may not read in this cycle, and that loads may not write in the next.
  Ports reads(Cycle now) const { return runs(now) ? in_stage(WEFT_VECTOR_READ_STAGE, now).read_bank : 0; }
  Ports stores(Cycle now) const {
    return runs(now) ? in_stage(write_stage - 1, now).store_bank | in_stage(write_stage, now).store_bank : 0;
  }

  // The banks that the adders write in this cycle.
  Ports added(Cycle cycle, Ports wanted) {
    Cycle arrived = cycle - (WEFT_ACC_CYCLES - 1);
    return matrix.sums_for(wanted, arrived) | depthwise.sums_for(wanted, arrived);
  }

  // A drain reads the tables in this cycle, which lies ahead.
  void take_tables(Cycle cycle) { tables_taken[cycle % tables_taken.size()] = cycle; }

 private:
  static constexpr int CHECK_STAGE = WEFT_VECTOR_READ_STAGE - 1;

  struct Slot {
    Ports read_bank, store_bank;  // 0 for no access
    int32_t read_row, store_row;
    int fault;
    bool has_row, looks_up, last;
  };

  bool runs(Cycle now) const { return now >= runs_from && now < ends; }

  const Slot &in_stage(int stage, Cycle now) const {
    return slots[uint64_t((now > since ? moves_after : moves_before) - stage) % slots.size()];
  }

  void run() override {
    run_steps([this](Cycle now) { return step(now); });
  }

  Cycle step(Cycle now) final {
    if (!runs(now)) {
      bool idle = queue.engine_idle(now);
      counters.unit_is(queue.number, idle ? WEFT_STATE_IDLE : WEFT_STATE_PIPELINE, idle);
      return first_after(now, runs_from, queue.engine_changes(now));
    }
    if (now == runs_from || moves_after > moves_before) slots[moves_after % slots.size()] = issuing ? issue() : Slot{};
    moves_before = moves_after;
    since = now;
    bool held = is_held(now);
    int moving = in_stage(0, now).has_row ? WEFT_STATE_RUN : WEFT_STATE_PIPELINE;
    counters.unit_is(queue.number, held ? WEFT_STATE_CONFLICT : moving, false);
    if (!held) move(now);
    return now + 1;
  }

  // A store does not wait for the other stages. So one to the row that is being read lands first.
  bool is_held(Cycle now) {
    const Slot &reader = in_stage(WEFT_VECTOR_READ_STAGE, now), &writer = in_stage(write_stage, now);
    if (writer.store_bank && !stored) {
      stored = !added(now, writer.store_bank);
      if (!stored || (reader.read_bank && reader.read_row == writer.store_row)) return true;
    }
    Ports bank = reader.read_bank;
    return (bank && (matrix.adds_to(bank, now) || depthwise.adds_to(bank, now))) ||
           (in_stage(WEFT_VECTOR_TABLE_STAGE, now).looks_up && tables_taken[now % tables_taken.size()] == now);
  }

  void move(Cycle now) {
    moves_after++;
    stored = false;
    if (int cause = in_stage(CHECK_STAGE, now).fault; cause != WEFT_FAULT_NONE) {
      control.fault(now + 1, source_of(queue.number), cause, instr.index);
      ends = now + 1;
    } else if (in_stage(write_stage, now).last) {
      if (!control.halted(now)) data.compute(instr);
      ends = now + 1;
      queue.idle_from(ends);
      queue.finish(now + 1);
    }
  }

  Slot issue() {
    int64_t row = first_row + turn / passes;
    Slot slot = {};
    slot.has_row = row < instr.vector.rows;
    if (at.step == body.count) {
      slot.fault = body.fault;
    } else if (slot.has_row && !fits && func_step_overruns(&data.config, &body, at, row)) {
      slot.fault = WEFT_FAULT_SRAM;
    } else if (slot.has_row) {
      note_accesses(slot, row, turn % passes * lanes);
    }
    if (++turn == WEFT_VECTOR_ROWS * passes && at.step < body.count) next_step();
    slot.last = !issuing;
    return slot;
  }

  void note_accesses(Slot &slot, int64_t row, int first_lane) const {
    if (first_lane >= func_active_lanes(&body, at)) return;
    const func_step &step = body.steps[at.step];
    int64_t address = func_step_address(&data.config, &body, at, row);
    int row_shift = __builtin_ctz(data.config.array_size);
    slot.store_row = int32_t((address + first_lane) >> row_shift);
    slot.read_row = step.fields.broadcast ? int32_t(address >> row_shift) : slot.store_row;
    slot.read_bank = step.reads ? bank_of(data.config, slot.read_row) : 0;
    slot.store_bank = step.fields.stores ? bank_of(data.config, slot.store_row) : 0;
    slot.looks_up = step.fields.function == WEFT_FUNCTION_LOOKUP;
  }

  void next_step() {
    turn = 0;
    func_advance(&body, &at);
    if (at.step < instr.vector.steps) return;
    at = {};
    first_row += WEFT_VECTOR_ROWS;
    issuing = first_row < instr.vector.rows;
  }

  Queue &queue;
  Matrix &matrix;
  Depthwise &depthwise;
  const int lanes, passes, write_stage;

  Instruction instr = {};
  func_body body = {};
  func_cursor at = {};
  int64_t first_row = 0;
  int turn = 0;
  bool fits = false, issuing = false, stored = false;

  std::array<Slot, 32> slots = {};  // by the move that issued them
  std::array<Cycle, 32> tables_taken = {};
  Cycle runs_from = NEVER, ends = NEVER;
  Cycle since = 0, moves_before = 0, moves_after = 0;  // the latest step, and the moves without it and with it
};

}  // namespace weft_cycle

#endif
