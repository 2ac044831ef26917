// The harness of a Verilated core: pins, memories, tracing and checkpoints. It is compiled once for each core.
#include "sim/rtl/core.h"

#include <cstdarg>
#include <cstring>
#include <memory>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

#include "Vcore.h"
#include "core_config.h"
#include "sim/rtl/pins.hpp"
#include "verilated_save.h"
#include "verilated_syms.h"
#if VM_COVERAGE
#include "verilated_cov.h"
#endif

namespace {

thread_local std::string printed;

}  // namespace

struct core {
  VerilatedContext context;
  std::unique_ptr<Vcore> model;
  SinkFile file;
  std::unique_ptr<VerilatedVcdC> trace;
  std::vector<uint8_t> saved[2];
  std::string failure;
};

int core_print(const char *format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  int size = vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  if (printed.empty()) printed = text;
  return size;
}

namespace {

// Verilator finds the context through a thread-local pointer, and any thread may call any core.
Vcore &enter(core *self) {
  Verilated::threadContextp(&self->context);
  return *self->model;
}

// Verilator's random generator and its lists of contexts are shared by all threads.
std::mutex lifetimes;

core *create(uint64_t power_on_seed, const char *plusargs) try {
  std::lock_guard<std::mutex> guard(lifetimes);
  auto self = std::make_unique<core>();
  VerilatedContext &context = self->context;
  prepare_context(context, power_on_seed);
  const char *program = "weft";
  context.commandArgs(1, &program);
  std::istringstream words(plusargs);
  for (std::string word; words >> word;) {
    const char *argument = word.c_str();
    context.commandArgsAdd(1, &argument);
  }
  self->model = std::make_unique<Vcore>(&context, "TOP");
  self->model->s_axil_wstrb = 0xf;
  self->model->test_enable_i = 0;
  return self.release();
} catch (const std::bad_alloc &) {
  return nullptr;
}

void destroy(core *self) {
  std::lock_guard<std::mutex> guard(lifetimes);
  enter(self);
  delete self;
}

// ---- Pins

inline void drive(Vcore &model, const core_inputs &in) {
  model.rst_ni = !in.reset;
  model.s_axil_awvalid = in.control.awvalid;
  model.s_axil_awaddr = in.control.awaddr;
  model.s_axil_wvalid = in.control.wvalid;
  model.s_axil_wdata = in.control.wdata;
  model.s_axil_bready = in.control.bready;
  model.s_axil_arvalid = in.control.arvalid;
  model.s_axil_araddr = in.control.araddr;
  model.s_axil_rready = in.control.rready;
  drive_memory_port(model, in.memory);
}

inline void observe(const Vcore &model, core_outputs &out) {
  out.interrupt = model.irq_o;
  out.control.awready = model.s_axil_awready;
  out.control.wready = model.s_axil_wready;
  out.control.bvalid = model.s_axil_bvalid;
  out.control.bresp = model.s_axil_bresp;
  out.control.arready = model.s_axil_arready;
  out.control.rvalid = model.s_axil_rvalid;
  out.control.rresp = model.s_axil_rresp;
  out.control.rdata = model.s_axil_rdata;
  observe_memory_port(model, out.memory);
  observe_trace(model, out.trace);
}

// Verilator prints "[0] %Error: file.sv:9: Assertion failed in TOP.weft_core.unit.name: 'assert' failed."
const char *take_failure(core *self) {
  static const std::string error = "%Error: ", in = ": Assertion failed in TOP.";
  size_t start = printed.find(error), middle = printed.find(in);
  if (start != std::string::npos && middle != std::string::npos) {
    size_t name = middle + in.size();
    start += error.size();
    self->failure = "assertion " + printed.substr(name, printed.find(':', name) - name) + " failed (" +
                    printed.substr(start, middle - start) + ")";
  } else {
    self->failure = printed.substr(0, printed.find('\n'));
  }
  printed.clear();
  self->context.gotError(false);
  self->context.gotFinish(false);
  return self->failure.c_str();
}

const char *clock_once(core *self, const core_inputs *in, core_outputs *out) {
  Vcore &model = enter(self);
  drive(model, *in);
  clock_edge(model);
  observe(model, *out);
  if (!self->context.gotError()) return nullptr;
  // Until a reset has taken hold, registers hold whatever they woke with.
  const char *failure = take_failure(self);
  return in->reset ? nullptr : failure;
}

// ---- Memories

const VerilatedVar *find_variable(core *self, const std::string &instance, const char *name) {
  const VerilatedScope *scope = self->context.scopeFind(("TOP.weft_core." + instance).c_str());
  return scope ? scope->varFind(name) : nullptr;
}

bool find_memory(core *self, const char *instance, core_memory *found) {
  enter(self);
  const VerilatedVar *words = find_variable(self, instance, "words");
  if (!words) return false;
  auto noted = [&](const char *name) { return find_variable(self, std::string(instance) + ".watch", name)->datap(); };
  *found = {static_cast<const uint8_t *>(words->datap()),
            static_cast<size_t>(words->elements(1)),
            words->entSize(),
            static_cast<uint8_t *>(noted("lane_count")),
            static_cast<const uint32_t *>(noted("address")),
            static_cast<const uint64_t *>(noted("lanes"))};
  return true;
}

// ---- Tracing

void start_trace(core *self, core_sink *sink, void *context) {
  self->trace = open_trace(enter(self), self->file, sink, context);
}

void sample(core *self, const core_inputs *in, uint64_t time, uint64_t half_cycle) {
  Vcore &model = enter(self);
  drive(model, *in);
  dump_cycle(model, *self->trace, time, half_cycle);
}

void stop_trace(core *self) {
  enter(self);
  self->trace.reset();
}

// ---- Checkpoints and coverage, which Verilator cannot give one model together

#if VM_COVERAGE

void write_coverage(core *self, const char *path) {
  enter(self);
  self->context.coveragep()->write(path);
}
constexpr void (*save)(core *, int) = nullptr, (*restore)(core *, int) = nullptr;

#else

class Saver final : public VerilatedSerialize {
  std::vector<uint8_t> &bytes;

 public:
  explicit Saver(std::vector<uint8_t> &to) : bytes(to) { bytes.clear(); }
  void flush() override {
    bytes.insert(bytes.end(), m_bufp, m_cp);
    m_cp = m_bufp;
  }
};

class Restorer final : public VerilatedDeserialize {
  const std::vector<uint8_t> &bytes;
  size_t consumed = 0;

 public:
  explicit Restorer(const std::vector<uint8_t> &from) : bytes(from) { m_endp = m_bufp; }
  void fill() override {
    consumed += m_cp - m_bufp;
    std::memcpy(m_bufp, bytes.data() + consumed, std::min(bufferSize(), bytes.size() - consumed));
    m_cp = m_bufp;
    m_endp = m_bufp + bufferSize();
  }
};

void save(core *self, int slot) {
  Saver saver(self->saved[slot]);
  saver << enter(self);
  saver.flush();
}

void restore(core *self, int slot) {
  Restorer restorer(self->saved[slot]);
  restorer >> enter(self);
}
constexpr void (*write_coverage)(core *, const char *) = nullptr;

#endif

}  // namespace

const core_interface verilated_core = {CORE_INTERFACE_VERSION,
                                       CORE_CONFIG,
                                       CORE_HASH,
                                       create,
                                       destroy,
                                       clock_once,
                                       find_memory,
                                       start_trace,
                                       sample,
                                       stop_trace,
                                       save,
                                       restore,
                                       write_coverage};
