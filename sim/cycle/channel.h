// One direction of the memory port: turns AXI bursts into TLM-2.0 transactions, in order.
#ifndef SIM_CYCLE_CHANNEL_H
#define SIM_CYCLE_CHANNEL_H

#include "sim/axi.h"
#include "sim/cycle/queue.h"

namespace weft_cycle {

struct Transfer {
  tlm::tlm_command command;
  uint64_t address;
  uint32_t bytes;
  uint8_t *data, *enables;  // `enables` is NULL if every byte counts
  Cycle begins;             // memory has the address and, of a write, the last beat

  Cycle due;            // of a read's first beat or a write's response; NEVER until memory has answered
  uint32_t good_bytes;  // before the first beat with an error
};

class Channel : public Part {
 public:
  uint64_t stall_seed = 0;

  SC_HAS_PROCESS(Channel);
  Channel(const sc_core::sc_module_name &name, const Shared &shared, const weft::CorePorts &ports,
          const weft::CoreOptions &options)
      : Part(name, shared.clock),
        socket(ports.to_memory),
        direct(options.direct_memory),
        bus_bytes(shared.data.config.bus_bytes) {
    // IEEE 1666 lets only a thread call b_transport.
    if (!direct) {
      SC_THREAD(serve);
    }
  }

  void clear() override {}

  // The AXI_STALLS_* of a cycle.
  unsigned stalls(Cycle cycle) const { return stall_seed ? axi_random_stalls(stall_seed, cycle) : 0; }

  // `transfer` stays in place until it is due, when `port` is woken.
  void send(Transfer &transfer, Unit &port) {
    transfer.due = NEVER;
    if (direct) return carry(transfer, port);
    unsent.push() = {&transfer, &port};
    clock.notify(posted, transfer.begins);
  }

 private:
  void serve() {
    for (;; unsent.pop()) {
      while (unsent.empty()) wait(posted);
      auto [transfer, port] = unsent.front();
      sc_core::sc_time delay = clock.delay_until(transfer->begins);
      if (delay != sc_core::SC_ZERO_TIME) wait(delay);
      carry(*transfer, *port);
    }
  }

  void carry(Transfer &transfer, Unit &port) {
    sc_core::sc_time delay = clock.delay_until(transfer.begins);
    bool good = transport(transfer, 0, transfer.bytes, delay);
    Cycle answered = clock.cycle_at(clock.stamp() + delay.value() + clock.period - 1);
    transfer.good_bytes = good ? transfer.bytes : transfer.command == tlm::TLM_WRITE_COMMAND ? 0 : find_error(transfer);
    transfer.due = std::max({answered, transfer.begins + 1, direct ? 0 : clock.present() + 1});
    port.wake(transfer.due);
  }

  // A transaction has one status, where AXI has one for each beat. So a failed read is repeated a beat at a time.
  uint32_t find_error(const Transfer &transfer) {
    for (uint32_t at = 0;;) {
      uint32_t bytes = bus_bytes - (transfer.address + at) % bus_bytes;
      sc_core::sc_time delay = clock.delay_until(transfer.begins);
      if (at + bytes >= transfer.bytes || !transport(transfer, at, bytes, delay)) return at;
      at += bytes;
    }
  }

  bool transport(const Transfer &transfer, uint32_t first, uint32_t bytes, sc_core::sc_time &delay) {
    payload.set_command(transfer.command);
    payload.set_address(transfer.address + first);
    payload.set_data_ptr(transfer.data + first);
    payload.set_data_length(bytes);
    payload.set_streaming_width(bytes);
    payload.set_byte_enable_ptr(transfer.enables);
    payload.set_byte_enable_length(transfer.enables ? bytes : 0);
    payload.set_dmi_allowed(false);
    payload.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
    direct ? direct(payload, delay) : socket->b_transport(payload, delay);
    return payload.is_response_ok();
  }

  sc_core::sc_port_b<tlm::tlm_fw_transport_if<>> &socket;
  const decltype(weft::CoreOptions::direct_memory) direct;
  const uint32_t bus_bytes;
  tlm::tlm_generic_payload payload;
  Ring<std::pair<Transfer *, Unit *>, WEFT_BURSTS_IN_FLIGHT> unsent;
  sc_core::sc_event posted;
};

}  // namespace weft_cycle

#endif
