// The cycle-level model of the core as a SystemC module, for a virtual platform. C++17; link with -lweft -lsystemc.
// docs/reference/cycle-model.md describes its transactions.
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

  // Gets each start, retirement and change of state, in order of cycle. `layer` is not set.
  std::function<void(const weft_event &)> observer;

  // If set, it must call `arithmetic` once. That is an instruction's work on data, and touches nothing of SystemC's.
  std::function<void(const std::function<void()> &arithmetic)> around_arithmetic;

  // If set, it gets the transactions of `memory`, which stays unbound. Method processes call it, so it must not wait.
  std::function<void(tlm::tlm_generic_payload &, sc_core::sc_time &delay)> direct_memory;
};

struct CoreUnits;

// For SizedCore's own use. That is inline so that the library exports only C names.
struct CorePorts {
  tlm::tlm_target_socket<> &registers;
  sc_core::sc_port_b<tlm::tlm_fw_transport_if<>> &to_memory;
  sc_core::sc_export<tlm::tlm_bw_transport_if<>> &from_memory;
  unsigned memory_bits;
  sc_core::sc_out<bool> &interrupt;
};

extern "C" {
CoreUnits *weft_systemc_create(const CorePorts *ports, const CoreOptions *options);
void weft_systemc_destroy(CoreUnits *units);
void weft_systemc_set_stall_seed(CoreUnits *units, uint64_t seed);
}

// BUS_BITS is the width of `memory`: 8 x `bus_bytes`, or TLM's default of 32, which suits any configuration.
template <unsigned BUS_BITS>
class SizedCore : public sc_core::sc_module {
 public:
  tlm::tlm_target_socket<> registers{"registers"};       // aligned 32-bit accesses, at offsets from 0
  tlm::tlm_initiator_socket<BUS_BITS> memory{"memory"};  // one b_transport for each burst
  sc_core::sc_out<bool> interrupt{"interrupt"};

  // An illegal configuration, one whose bus has another width, or a period of 0, is an SC_REPORT_ERROR.
  explicit SizedCore(const sc_core::sc_module_name &name, const CoreOptions &options = {}) : sc_module(name) {
    CorePorts ports = {registers, memory.get_base_port(), memory.get_base_export(), BUS_BITS, interrupt};
    units = weft_systemc_create(&ports, &options);
  }
  ~SizedCore() override { weft_systemc_destroy(units); }

  // Not 0: from the next start on, the five AXI channels stall as they do on `rtl` with this seed.
  void set_stall_seed(uint64_t seed) { weft_systemc_set_stall_seed(units, seed); }

 private:
  CoreUnits *units;
};

using Core = SizedCore<32>;

}  // namespace weft

#endif
