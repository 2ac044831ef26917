// The SRAMs' contents and the arithmetic, which are sim/func's. No timing depends on data, and tokens keep other queues
// off an instruction's places from its start to its retirement, so its work may be done at any moment in between.
#ifndef SIM_CYCLE_DATAPATH_H
#define SIM_CYCLE_DATAPATH_H

#include "sim/cycle/clock.h"
#include "sim/func/body.h"
#include "sim/func/registers.h"

namespace weft_cycle {

class Datapath {
 public:
  const weft_config config;
  const bool timing_only;
  func_registers registers = func_registers_at_reset();

  explicit Datapath(const weft::CoreOptions &options)
      : config(options.config),
        timing_only(options.timing_only),
        around(options.around_arithmetic),
        results(size_t{config.acc_kib} * 1024) {
    if (func_create(&machine, &config, &flawless, options.power_on_seed) == WEFT_OK) return;
    func_destroy(&machine);
    throw std::bad_alloc();
  }
  Datapath(const Datapath &) = delete;
  ~Datapath() { func_destroy(&machine); }

  uint8_t *sram(int64_t which) const { return machine.sram[which]; }

  uint64_t address(int64_t region, uint32_t offset) const {
    return func_on_bus(&config, registers.regions.base[region] + offset);
  }

  // Whether all of an instruction's addresses are in range.
  bool fits(const weft_instr &instr) {
    machine.regions = registers.regions;
    return func_check(&machine, &instr) == WEFT_FAULT_NONE;
  }

  void read_body(const weft_vector_fields &vector, func_body &body) const { func_read_body(&machine, &vector, &body); }

  // These two are for an instruction that fits.
  void compute(const weft_instr &instr) {
    if (!timing_only) execute(machine, instr);
  }

  // Returns the results for memory, packed in their order, or NULL if there are none. Valid until the next drain.
  const uint8_t *drain(const weft_instr &instr) {
    if (timing_only) return nullptr;
    if (instr.drain.target == WEFT_TARGET_ACT) {
      execute(machine, instr);
      return nullptr;
    }
    func_machine staged = machine;
    weft_instr packed = instr;
    weft_drain_fields &f = packed.drain;
    staged.output = results.data();
    staged.regions.base[f.region] = f.offset = 0;
    f.x_stride = f.channels * func_result_bytes(&f);
    f.y_stride = f.width * f.x_stride;
    execute(staged, packed);
    return results.data();
  }

 private:
  void execute(func_machine &on, const weft_instr &instr) const {
    auto arithmetic = [&] { func_execute(&on, &instr); };
    around ? around(arithmetic) : arithmetic();
  }

  // Bus errors come through the socket, so func's checks are shown a memory that has none.
  static constexpr sim_memory flawless = {nullptr, UINT64_MAX, 0, 0, 0, 0, 0};

  decltype(weft::CoreOptions::around_arithmetic) around;
  std::vector<uint8_t> results;
  func_machine machine;
};

}  // namespace weft_cycle

#endif
