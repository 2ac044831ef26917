// The register socket and the interrupt line: weft_registers.sv.
#ifndef SIM_CYCLE_REGISTERS_H
#define SIM_CYCLE_REGISTERS_H

#include "sim/cycle/channel.h"
#include "sim/cycle/target.h"

namespace weft_cycle {

class Registers : public sc_core::sc_module, public Target {
 public:
  std::function<void()> on_start;
  std::function<uint64_t(Cycle)> count_macs;

  SC_HAS_PROCESS(Registers);
  Registers(const sc_core::sc_module_name &name, const Shared &shared, sc_core::sc_out<bool> &interrupt)
      : sc_module(name), shared(shared), file(shared.data.registers), interrupt(interrupt) {
    SC_METHOD(end_run);
    sensitive << shared.control.ended;
    dont_initialize();
    SC_METHOD(drive_interrupt);
    sensitive << status_changed;
  }

  void b_transport(tlm::tlm_generic_payload &payload, sc_core::sc_time &delay) override {
    payload.set_response_status(verdict(payload));
    if (!payload.is_response_ok()) return;
    if (payload.is_read()) read(payload);
    if (payload.is_write()) write(payload, (sc_core::sc_time_stamp() + delay).value());
    delay += sc_core::sc_time::from_value(ACCESS_CYCLES * shared.clock.period);
  }

  // A debugger may read.
  unsigned transport_dbg(tlm::tlm_generic_payload &payload) override {
    if (!payload.is_read() || !is_register(payload) || payload.get_data_length() != WORD) return 0;
    read(payload);
    return WORD;
  }

 private:
  static constexpr unsigned WORD = 4, SPACE_BYTES = 4096, ACCESS_CYCLES = 3;

  static bool is_register(const tlm::tlm_generic_payload &payload) {
    return payload.get_address() < SPACE_BYTES && payload.get_address() % WORD == 0;
  }

  static tlm::tlm_response_status verdict(const tlm::tlm_generic_payload &payload) {
    if (!is_register(payload)) return tlm::TLM_ADDRESS_ERROR_RESPONSE;
    // Many processor models never set the streaming width.
    bool streams = payload.get_streaming_width() != 0 && payload.get_streaming_width() < WORD;
    if (payload.get_data_length() != WORD || streams) return tlm::TLM_BURST_ERROR_RESPONSE;
    const uint8_t *enables = payload.get_byte_enable_ptr();
    for (unsigned i = 0; enables && i < std::min(payload.get_byte_enable_length(), WORD); i++) {
      if (enables[i] != TLM_BYTE_ENABLED) return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
    }
    return tlm::TLM_OK_RESPONSE;
  }

  void read(tlm::tlm_generic_payload &payload) {
    if (file.busy) settle(std::min(shared.clock.present(), shared.clock.end));
    uint32_t value = func_register_read(&file, &shared.data.config, payload.get_address());
    std::memcpy(payload.get_data_ptr(), &value, WORD);
  }

  void write(const tlm::tlm_generic_payload &payload, Clock::Ticks time) {
    uint32_t value;
    std::memcpy(&value, payload.get_data_ptr(), WORD);
    func_command command = func_register_write(&file, &shared.data.config, payload.get_address(), value);
    if (command == FUNC_RESET && file.busy) shared.control.abandon(shared.clock.cycle_at(time));
    if (command == FUNC_START) start(time);
    status_changed.notify(sc_core::SC_ZERO_TIME);
  }

  void start(Clock::Ticks time) {
    Clock &clock = shared.clock;
    clock.origin = time;
    clock.now = 0;
    clock.end = NEVER;
    on_start();
  }

  void settle(Cycle cycle) {
    shared.counters.settle(cycle);
    file.counters.macs = count_macs(cycle);
  }

  void end_run() {
    settle(shared.clock.end);
    shared.control.finish();
    status_changed.notify();
  }

  void drive_interrupt() { interrupt.write(func_interrupt(&file)); }

  const Shared &shared;
  func_registers &file;
  sc_core::sc_out<bool> &interrupt;
  sc_core::sc_event status_changed;
};

}  // namespace weft_cycle

#endif
