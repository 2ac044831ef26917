// The `cycle` back end: the SystemC core and the simulated memory, in a simulation of their own for each device.
#include "sim/backend.h"

#include <cstring>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "sim/cycle/target.h"

namespace {

using namespace sc_core;

constexpr uint64_t SLICE_CYCLES = 1 << 16;

// SystemC finds its simulation through global variables, so the devices of a process take turns at it.
class Turn {
 public:
  explicit Turn(sc_simcontext *const &context) : context(context) { take(); }
  Turn(const Turn &) = delete;
  ~Turn() { give(); }

  void take() {
    kernel.lock();
    outer = std::exchange(sc_curr_simcontext, context);
  }

  void give() {
    sc_curr_simcontext = outer;
    kernel.unlock();
  }

 private:
  static inline std::recursive_mutex kernel;
  sc_simcontext *const &context;
  sc_simcontext *outer = nullptr;
};

// Answers a read with its first beat, and a write with its response, after the memory's latency.
void answer(const sim_memory &contents, const sc_time &period, tlm::tlm_generic_payload &payload, sc_time &delay) {
  delay += sc_time::from_value(contents.latency * period.value());
  unsigned bytes = payload.get_data_length();
  bool fails = sim_memory_fails(&contents, payload.get_address(), bytes);
  payload.set_response_status(fails ? tlm::TLM_ADDRESS_ERROR_RESPONSE : tlm::TLM_OK_RESPONSE);
  if (fails) return;
  uint8_t *stored = sim_memory_at(&contents, payload.get_address()), *data = payload.get_data_ptr();
  const uint8_t *enables = payload.get_byte_enable_ptr();
  if (payload.is_read()) std::memcpy(data, stored, bytes);
  if (payload.is_write() && !enables) std::memcpy(stored, data, bytes);
  for (unsigned i = 0; payload.is_write() && enables && i < bytes; i++) {
    if (enables[i] == TLM_BYTE_ENABLED) stored[i] = data[i];
  }
}

class Bench : public sc_module, weft_cycle::Initiator {
 public:
  weft::Core core;
  sc_signal<bool> interrupt{"interrupt"};

  SC_HAS_PROCESS(Bench);
  Bench(const sc_module_name &name, const weft::CoreOptions &options)
      : sc_module(name), core("core", options), period(options.period) {
    host.bind(*static_cast<Initiator *>(this));
    host.bind(core.registers);
    core.interrupt.bind(interrupt);
    SC_METHOD(pause);
    sensitive << deadline << interrupt.posedge_event();
    dont_initialize();
  }

  // No simulated time passes.
  uint32_t access(tlm::tlm_command command, uint32_t offset, uint32_t value) {
    tlm::tlm_generic_payload payload;
    payload.set_command(command);
    payload.set_address(offset);
    payload.set_data_ptr(reinterpret_cast<uint8_t *>(&value));
    payload.set_data_length(sizeof value);
    payload.set_streaming_width(sizeof value);
    sc_time delay;
    host->b_transport(payload, delay);
    finish_cycle();
    return value;
  }

  // Returns the cycles that passed.
  uint64_t run(uint64_t cycles) {
    if (interrupt.read() || cycles == 0) return 0;
    uint64_t before = sc_time_stamp().value();
    deadline.notify(sc_time::from_value(cycles * period.value()));
    sc_start();
    deadline.cancel();
    finish_cycle();
    return (sc_time_stamp().value() - before) / period.value();
  }

 private:
  void pause() { sc_pause(); }

  static void finish_cycle() {
    while (sc_pending_activity_at_current_time()) sc_start(SC_ZERO_TIME);
  }

  const sc_time period;
  tlm::tlm_initiator_socket<> host{"host"};
  sc_event deadline;
};

struct Device {
  sc_simcontext *context = nullptr;
  Turn *turn = nullptr;  // during a call
  std::unique_ptr<Bench> bench;
  std::vector<weft_event> events;  // kept until the turn is over, since an observer may do anything
};

Device &self_of(sim_device *device) { return *static_cast<Device *>(device->state); }

template <typename Work>
weft_status in_turn(sim_device *device, Work work) try {
  Device &self = self_of(device);
  Turn turn(self.context);
  self.turn = &turn;
  work(self);
  return WEFT_OK;
} catch (const std::bad_alloc &) {
  return WEFT_OUT_OF_MEMORY();
} catch (const std::exception &error) {
  return WEFT_FAIL(WEFT_INTERNAL, "the SystemC model failed: %s", error.what());
}

weft_status cycle_open(sim_device *device, const weft_device_options *given) {
  device->state = new (std::nothrow) Device;
  if (!device->state) return WEFT_OUT_OF_MEMORY();
  return in_turn(device, [&](Device &self) {
    sc_curr_simcontext = self.context = new sc_simcontext;
    weft::CoreOptions options;
    options.config = given->config ? *given->config : weft_config_built();
    options.power_on_seed = given->power_on_seed;
    options.timing_only = given->timing_only;
    options.direct_memory = [device, period = options.period](tlm::tlm_generic_payload &payload, sc_time &delay) {
      answer(device->memory, period, payload, delay);
    };
    options.observer = [&self](const weft_event &event) { self.events.push_back(event); };
    options.around_arithmetic = [&self](const std::function<void()> &arithmetic) {
      self.turn->give();
      arithmetic();
      self.turn->take();
    };
    self.bench = std::make_unique<Bench>("bench", options);
    sc_start(SC_ZERO_TIME);
  });
}

void cycle_close(sim_device *device) {
  if (!device->state) return;
  in_turn(device, [](Device &self) {
    self.bench.reset();
    delete self.context;
  });
  delete &self_of(device);
}

weft_status cycle_read(sim_device *device, uint32_t offset, uint32_t *value) {
  return in_turn(device, [&](Device &self) { *value = self.bench->access(tlm::TLM_READ_COMMAND, offset, 0); });
}

weft_status cycle_write(sim_device *device, uint32_t offset, uint32_t value) {
  return in_turn(device, [&](Device &self) {
    self.events.clear();
    self.bench->core.set_stall_seed(device->memory.stall_seed);
    self.bench->access(tlm::TLM_WRITE_COMMAND, offset, value);
  });
}

weft_status cycle_wait(sim_device *device, uint64_t *cycles, bool *interrupt) {
  WEFT_TRY(in_turn(device, [&](Device &self) {
    *cycles = self.bench->run(std::min(*cycles, SLICE_CYCLES));
    *interrupt = self.bench->interrupt.read();
    self.bench->access(tlm::TLM_READ_COMMAND, WEFT_REG_CYCLES, 0);  // which brings the events up to the present
  }));
  for (const weft_event &event : self_of(device).events) {
    if (event.kind == WEFT_EVENT_START) sim_report_start(device, event.queue, event.index, event.cycle);
    if (event.kind == WEFT_EVENT_RETIRE) sim_report_retire(device, event.queue, event.index, event.cycle);
    if (event.kind == WEFT_EVENT_STATE) sim_report_state(device, event.queue, event.state, event.cycle);
  }
  self_of(device).events.clear();
  return WEFT_OK;
}

constexpr sim_backend describe() {
  sim_backend backend = {};
  backend.name = "cycle";
  backend.summary = "a SystemC model with the Verilog's cycle counts, in any configuration";
  backend.timed = true;
  backend.open = cycle_open;
  backend.close = cycle_close;
  backend.read = cycle_read;
  backend.write = cycle_write;
  backend.wait = cycle_wait;
  return backend;
}

constexpr sim_backend cycle_backend = describe();
SIM_BACKEND(cycle_backend)

}  // namespace
