// A virtual platform: a processor, a RAM and the Weft core. The firmware multiplies two matrices on the core.
//
//   platform [LATENCY [blocking]]
//
// LATENCY is the RAM's, in cycles. A blocking RAM waits in b_transport, and so serves one burst at a time each way.
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <cstdio>
#include <cstring>
#include <vector>
#include <weft_systemc.hpp>

using namespace sc_core;

enum : uint32_t { RAM_BYTES = 1 << 20, CODE = 0x1000, A = 0x10000, B = 0x20000, Y = 0x30000 };
enum { BUS_BITS = 128, M = 48, N = 40, K = 96 };

class Ram : public sc_module {
 public:
  tlm_utils::simple_target_socket<Ram> for_processor{"for_processor"};
  tlm_utils::simple_target_socket<Ram, BUS_BITS> for_core{"for_core"};

  Ram(const sc_module_name &name, const sc_time &latency, bool blocking)
      : sc_module(name), latency(latency), blocking(blocking), bytes(RAM_BYTES) {
    for_processor.register_b_transport(this, &Ram::access);
    for_core.register_b_transport(this, &Ram::access);
  }

 private:
  void access(tlm::tlm_generic_payload &payload, sc_time &delay) {
    blocking ? wait(latency) : void(delay += latency);
    bool inside = payload.get_address() + payload.get_data_length() <= RAM_BYTES;
    payload.set_response_status(inside ? tlm::TLM_OK_RESPONSE : tlm::TLM_ADDRESS_ERROR_RESPONSE);
    const uint8_t *enables = payload.get_byte_enable_ptr();
    for (unsigned i = 0; inside && i < payload.get_data_length(); i++) {
      if (enables && enables[i % payload.get_byte_enable_length()] != TLM_BYTE_ENABLED) continue;
      if (payload.is_read()) payload.get_data_ptr()[i] = bytes[payload.get_address() + i];
      if (payload.is_write()) bytes[payload.get_address() + i] = payload.get_data_ptr()[i];
    }
  }

  const sc_time latency;
  const bool blocking;
  std::vector<uint8_t> bytes;
};

// y = a x b^T. Regions 0, 1 and 2 hold a, b and y.
static std::vector<weft_instr> make_program() {
  std::vector<weft_instr> program(4, weft_instr{});
  program[0].header = {WEFT_OP_LOAD, 0, 0, 0};
  program[1].header = {WEFT_OP_LOAD, 0, 1 << WEFT_QUEUE_COMPUTE, 0};
  for (int i = 0; i < 2; i++) {
    weft_load_fields &load = program[i].load = {};
    load.sram = i == 0 ? WEFT_SRAM_ACT : WEFT_SRAM_WEIGHT;
    load.region = i;
    load.bytes = i == 0 ? M * K : N * K;
    load.rows = load.planes = 1;
  }

  program[2].header = {WEFT_OP_GEMM, 1 << WEFT_QUEUE_LOAD, 1 << WEFT_QUEUE_DRAIN, 0};
  weft_compute_fields &gemm = program[2].compute = {};
  gemm.height = gemm.kernel_height = gemm.kernel_width = gemm.y_limit = 1;
  gemm.width = M;
  gemm.channels = N;
  gemm.depth = gemm.x_step = gemm.weight_pitch = K;
  gemm.x_limit = M * K;

  program[3].header = {WEFT_OP_DRAIN, 1 << WEFT_QUEUE_COMPUTE, 0, 0};
  weft_drain_fields &drain = program[3].drain = {};
  drain.height = 1;
  drain.width = M;
  drain.channels = N;
  drain.region = 2;
  drain.x_stride = 4 * N;
  drain.output = WEFT_OUTPUT_INT32;
  return program;
}

class Processor : public sc_module {
 public:
  using Socket = tlm_utils::simple_initiator_socket<Processor>;
  Socket to_ram{"to_ram"}, to_core{"to_core"};
  sc_in<bool> interrupt{"interrupt"};
  bool passed = false;

  SC_CTOR(Processor) { SC_THREAD(firmware); }

 private:
  void firmware() {
    std::vector<int8_t> a(M * K), b(N * K);
    for (size_t i = 0; i < a.size(); i++) a[i] = static_cast<int8_t>(i * i + 7 * i);
    for (size_t i = 0; i < b.size(); i++) b[i] = static_cast<int8_t>(i * 37 + i / K);
    transfer(to_ram, tlm::TLM_WRITE_COMMAND, A, a.data(), a.size());
    transfer(to_ram, tlm::TLM_WRITE_COMMAND, B, b.data(), b.size());
    start(make_program());
    wait(interrupt.posedge_event());
    uint32_t status = read(WEFT_REG_STATUS);
    write(WEFT_REG_STATUS, status);

    std::vector<int32_t> y(M * N);
    transfer(to_ram, tlm::TLM_READ_COMMAND, Y, y.data(), 4 * y.size());
    passed = status == 1 << WEFT_STATUS_DONE && !interrupt.read();
    for (int i = 0; i < M * N; i++) {
      for (int k = 0; k < K; k++) y[i] -= a[i / N * K + k] * b[i % N * K + k];
      passed = passed && y[i] == 0;
    }
    std::printf("the product is %s: %u MACs in %u cycles\n", passed ? "right" : "WRONG", read(WEFT_REG_MACS),
                read(WEFT_REG_CYCLES));
  }

  void start(const std::vector<weft_instr> &program) {
    for (size_t i = 0; i < program.size(); i++) {
      uint8_t encoded[WEFT_INSTR_BYTES];
      if (weft_encode(&program[i], encoded) != WEFT_OK) SC_REPORT_ERROR("firmware", weft_last_error());
      transfer(to_ram, tlm::TLM_WRITE_COMMAND, CODE + i * sizeof encoded, encoded, sizeof encoded);
    }
    const uint32_t bases[] = {A, B, Y}, sizes[] = {M * K, N * K, 4 * M * N};
    for (uint32_t region = 0; region < 3; region++) {
      write(WEFT_REG_REGION_BASE + 4 * region, bases[region]);
      write(WEFT_REG_REGION_SIZE + 4 * region, sizes[region]);
    }
    write(WEFT_REG_REGION_WRITABLE, 1 << 2);
    write(WEFT_REG_PROGRAM_BASE, CODE);
    write(WEFT_REG_PROGRAM_COUNT, program.size());
    write(WEFT_REG_CONTROL, 1 << WEFT_CONTROL_START);
  }

  void write(uint32_t offset, uint32_t value) { transfer(to_core, tlm::TLM_WRITE_COMMAND, offset, &value, 4); }

  uint32_t read(uint32_t offset) {
    uint32_t value = 0;
    transfer(to_core, tlm::TLM_READ_COMMAND, offset, &value, 4);
    return value;
  }

  void transfer(Socket &socket, tlm::tlm_command command, uint32_t address, void *data, unsigned bytes) {
    tlm::tlm_generic_payload payload;
    payload.set_command(command);
    payload.set_address(address);
    payload.set_data_ptr(static_cast<uint8_t *>(data));
    payload.set_data_length(bytes);
    payload.set_streaming_width(bytes);
    sc_time delay;
    socket->b_transport(payload, delay);
    if (!payload.is_response_ok()) SC_REPORT_ERROR("firmware", payload.get_response_string().c_str());
    wait(delay);
  }
};

int sc_main(int count, char *arguments[]) {
  weft::CoreOptions options;
  options.period = sc_time(5, SC_NS);
  double latency = count > 1 ? std::strtod(arguments[1], nullptr) : double{WEFT_REFERENCE_LATENCY};

  weft::SizedCore<BUS_BITS> core("core", options);
  Ram ram("ram", latency * options.period, count > 2 && std::strcmp(arguments[2], "blocking") == 0);
  Processor processor("processor");
  sc_signal<bool> interrupt("interrupt");
  processor.to_ram.bind(ram.for_processor);
  processor.to_core.bind(core.registers);
  core.memory.bind(ram.for_core);
  core.interrupt.bind(interrupt);
  processor.interrupt.bind(interrupt);

  sc_start();
  return processor.passed ? 0 : 1;
}
