// A TLM-2.0 target that answers at once, with an annotated delay, through whichever interface it is called.
#ifndef SIM_CYCLE_TARGET_H
#define SIM_CYCLE_TARGET_H

#include "weft_systemc.hpp"

namespace weft_cycle {

// The sockets of tlm_utils would do this with threads, whose stacks do not go well with the host's own threads.
struct Target : tlm::tlm_fw_transport_if<> {
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload &payload, tlm::tlm_phase &,
                                     sc_core::sc_time &delay) override {
    b_transport(payload, delay);
    return tlm::TLM_COMPLETED;
  }

  bool get_direct_mem_ptr(tlm::tlm_generic_payload &, tlm::tlm_dmi &) override { return false; }
  unsigned transport_dbg(tlm::tlm_generic_payload &) override { return 0; }
};

// What a socket that is never called is bound to.
struct Nowhere : Target {
  void b_transport(tlm::tlm_generic_payload &, sc_core::sc_time &) override {}
};

// The way back to an initiator that only calls b_transport.
struct Initiator : tlm::tlm_bw_transport_if<> {
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload &, tlm::tlm_phase &, sc_core::sc_time &) override {
    return tlm::TLM_COMPLETED;
  }

  void invalidate_direct_mem_ptr(sc_dt::uint64, sc_dt::uint64) override {}
};

}  // namespace weft_cycle

#endif
