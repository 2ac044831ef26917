// The cycle-level model of the core as a SystemC module, for a virtual platform. C++17; link with -lweft -lsystemc.
// docs/cycle-model.md describes its transactions.
#ifndef WEFT_SYSTEMC_HPP
#define WEFT_SYSTEMC_HPP

#include <functional>
#include <systemc>
#include <tlm>

#include "weft_sim.h"

namespace weft {

struct CoreOptions {
  weft_config config = weft_config_reference();
  sc_core::sc_time period{1, sc_core::SC_NS};
  uint64_t power_on_seed = 0;  // not 0: the SRAMs start with random contents
  bool timing_only = false;    // computes nothing, and sends loads and stores as TLM_IGNORE_COMMAND

  // A promise that b_transport on `memory` never calls wait(). It spares two threads, and a switch for each burst.
  bool memory_never_waits = false;

  // Gets each start, retirement and change of state, in order of cycle. `layer` is not set.
  std::function<void(const weft_event &)> observer;

  // If set, it must call `arithmetic` once. That is an instruction's work on data, and touches nothing of SystemC's.
  std::function<void(const std::function<void()> &arithmetic)> around_arithmetic;
};

class Core;
struct CoreUnits;

// For Core's own use. Core is inline so that the library exports only C names.
extern "C" {
CoreUnits *weft_systemc_create(Core *core, const CoreOptions *options);
void weft_systemc_destroy(CoreUnits *units);
void weft_systemc_set_stall_seed(CoreUnits *units, uint64_t seed);
}

class Core : public sc_core::sc_module {
 public:
  tlm::tlm_target_socket<> registers{"registers"};  // aligned 32-bit accesses, at offsets from 0
  tlm::tlm_initiator_socket<> memory{"memory"};     // one b_transport for each burst
  sc_core::sc_out<bool> interrupt{"interrupt"};

  // An illegal configuration, or a period of 0, is an SC_REPORT_ERROR.
  explicit Core(const sc_core::sc_module_name &name, const CoreOptions &options = {})
      : sc_module(name), units(weft_systemc_create(this, &options)) {}
  ~Core() override { weft_systemc_destroy(units); }

  // Not 0: from the next start on, the five AXI channels stall as they do on `rtl` with this seed.
  void set_stall_seed(uint64_t seed) { weft_systemc_set_stall_seed(units, seed); }

 private:
  CoreUnits *units;
};

}  // namespace weft

#endif
