// Uses weft::Core as a platform would, with several cores in one simulation. The back end's tests do not reach these
// paths: it has one core, a memory that never waits, and a host that makes no mistake.
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <cstdio>
#include <cstring>
#include <weft_systemc.hpp>

using namespace sc_core;

enum : uint32_t { DATA = 0x1000, DATA_BYTES = 0x2000, LATENCY = 20 };

static int failures;

#define CHECK(condition) \
  ((condition) || (failures++, std::printf("%s:%d: %s: %s\n", __FILE__, __LINE__, name(), #condition)))

// A core, and a memory whose program at address 0 is one load.
template <unsigned BUS_BITS>
class Bench : public sc_module {
 public:
  uint32_t usual_cycles = 0;
  bool finished = false;

  SC_HAS_PROCESS(Bench);
  Bench(const sc_module_name &name, const weft::CoreOptions &options, bool waits)
      : sc_module(name), core("core", options), period(options.period), waits(waits) {
    weft_instr load = {};
    load.header.opcode = WEFT_OP_LOAD;
    load.load = {};
    load.load.bytes = DATA_BYTES;
    load.load.rows = load.load.planes = 1;
    if (weft_encode(&load, program) != WEFT_OK) SC_REPORT_ERROR("bench", weft_last_error());
    memory.register_b_transport(this, &Bench::answer);
    host.bind(core.registers);
    core.memory.bind(memory);
    core.interrupt.bind(interrupt);
    SC_THREAD(run);
  }

 private:
  void run() {
    check_register_rules();
    usual_cycles = check_interrupt_time();
    check_polling();
    check_bus_error();
    check_reset();
    finished = true;
  }

  void check_register_rules() {
    uint8_t all[] = {TLM_BYTE_ENABLED}, half[] = {TLM_BYTE_ENABLED, TLM_BYTE_DISABLED};
    auto status = [&](uint32_t offset, unsigned bytes, unsigned width, uint8_t *enables, unsigned enable_count) {
      uint32_t value = 0x40;
      tlm::tlm_generic_payload payload;
      describe(payload, tlm::TLM_WRITE_COMMAND, offset, &value);
      payload.set_data_length(bytes);
      payload.set_streaming_width(width);
      payload.set_byte_enable_ptr(enables);
      payload.set_byte_enable_length(enable_count);
      sc_time delay;
      host->b_transport(payload, delay);
      return payload.get_response_status();
    };
    CHECK(status(4096, 4, 4, nullptr, 0) == tlm::TLM_ADDRESS_ERROR_RESPONSE);
    CHECK(status(WEFT_REG_PROGRAM_BASE + 2, 4, 4, nullptr, 0) == tlm::TLM_ADDRESS_ERROR_RESPONSE);
    CHECK(status(WEFT_REG_PROGRAM_BASE, 2, 2, nullptr, 0) == tlm::TLM_BURST_ERROR_RESPONSE);
    CHECK(status(WEFT_REG_PROGRAM_BASE, 4, 1, nullptr, 0) == tlm::TLM_BURST_ERROR_RESPONSE);
    CHECK(status(WEFT_REG_PROGRAM_BASE, 4, 4, half, 2) == tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
    CHECK(peek(WEFT_REG_PROGRAM_BASE) == 0);
    CHECK(status(WEFT_REG_PROGRAM_BASE, 4, 0, all, 1) == tlm::TLM_OK_RESPONSE);
    CHECK(peek(WEFT_REG_PROGRAM_BASE) == 0x40);
    write(WEFT_REG_PROGRAM_BASE, 0);
  }

  uint32_t check_interrupt_time() {
    sc_time started = start();
    wait(interrupt.posedge_event());
    uint32_t cycles = peek(WEFT_REG_CYCLES);
    CHECK(sc_time_stamp() == started + cycles * period);
    CHECK(peek(WEFT_REG_STATUS) == 1 << WEFT_STATUS_DONE && peek(WEFT_REG_BYTES_LOADED) == DATA_BYTES);
    return cycles;
  }

  // The units run ahead of the kernel where they can, which no other process may notice.
  void check_polling() {
    sc_time started = start();
    for (; peek(WEFT_REG_STATUS) == 1 << WEFT_STATUS_BUSY; wait(7 * period)) {
      CHECK(peek(WEFT_REG_CYCLES) * period == sc_time_stamp() - started);
    }
    CHECK(peek(WEFT_REG_CYCLES) == usual_cycles);
  }

  void check_bus_error() {
    readable_end = DATA + DATA_BYTES / 2 + 40;
    start();
    wait(interrupt.posedge_event());
    CHECK(peek(WEFT_REG_STATUS) == 1 << WEFT_STATUS_FAULT && peek(WEFT_REG_FAULT_CAUSE) == WEFT_FAULT_READ_ERROR);
    readable_end = DATA + DATA_BYTES;
  }

  void check_reset() {
    start();
    wait(5 * LATENCY * period);
    write(WEFT_REG_CONTROL, 1 << WEFT_CONTROL_RESET);
    CHECK(peek(WEFT_REG_STATUS) == 1 << WEFT_STATUS_BUSY);
    while (peek(WEFT_REG_STATUS) != 0) wait(period);
    CHECK(!interrupt.read() && peek(WEFT_REG_BYTES_LOADED) < DATA_BYTES);
    CHECK(check_interrupt_time() == usual_cycles);
  }

  // Returns the time of the start.
  sc_time start() {
    write(WEFT_REG_REGION_BASE, DATA);
    write(WEFT_REG_REGION_SIZE, DATA_BYTES);
    write(WEFT_REG_PROGRAM_COUNT, 1);
    uint64_t now = sc_time_stamp().value();
    write(WEFT_REG_CONTROL, 1 << WEFT_CONTROL_START);
    return sc_time::from_value(now);
  }

  static void describe(tlm::tlm_generic_payload &payload, tlm::tlm_command command, uint32_t offset, uint32_t *value) {
    payload.set_command(command);
    payload.set_address(offset);
    payload.set_data_ptr(reinterpret_cast<uint8_t *>(value));
    payload.set_data_length(sizeof *value);
  }

  void write(uint32_t offset, uint32_t value) {
    tlm::tlm_generic_payload payload;
    describe(payload, tlm::TLM_WRITE_COMMAND, offset, &value);
    sc_time delay;
    host->b_transport(payload, delay);
    CHECK(payload.is_response_ok());
    wait(delay);
  }

  uint32_t peek(uint32_t offset) {
    uint32_t value = 0;
    tlm::tlm_generic_payload payload;
    describe(payload, tlm::TLM_READ_COMMAND, offset, &value);
    CHECK(host->transport_dbg(payload) == sizeof value);
    return value;
  }

  void answer(tlm::tlm_generic_payload &payload, sc_time &delay) {
    CHECK(sc_get_current_process_handle().proc_kind() == SC_THREAD_PROC_);
    waits ? wait(LATENCY * period) : void(delay += LATENCY * period);
    if (payload.get_address() == 0) std::memcpy(payload.get_data_ptr(), program, sizeof program);
    bool readable = payload.get_address() + payload.get_data_length() <= readable_end;
    payload.set_response_status(readable ? tlm::TLM_OK_RESPONSE : tlm::TLM_ADDRESS_ERROR_RESPONSE);
  }

  weft::SizedCore<BUS_BITS> core;
  tlm_utils::simple_initiator_socket<Bench> host{"host"};
  tlm_utils::simple_target_socket<Bench, BUS_BITS> memory{"memory"};
  sc_signal<bool> interrupt{"interrupt"};
  const sc_time period;
  const bool waits;
  uint8_t program[WEFT_INSTR_BYTES] = {};
  uint32_t readable_end = DATA + DATA_BYTES;
};

// A failed constructor leaves the kernel unusable, so this has a run of its own.
static bool refuses_another_width() try {
  weft::SizedCore<64> core("narrow");
  return false;
} catch (const sc_report &report) {
  return std::strstr(report.what(), "64 bits, but bus_bytes is 16");
}

int sc_main(int count, char *[]) {
  if (count > 1) return !refuses_another_width();
  weft::CoreOptions usual, slow_clock;
  slow_clock.period = sc_time(6667, SC_PS);
  Bench<32> first("usual", usual, false), third("waiting_memory", usual, true);
  Bench<128> second("slow_clock", slow_clock, false);
  sc_start(1, SC_MS);

  auto name = [] { return "all"; };
  CHECK(first.finished && second.finished && third.finished);
  CHECK(first.usual_cycles == second.usual_cycles && first.usual_cycles < third.usual_cycles);
  return failures != 0;
}
