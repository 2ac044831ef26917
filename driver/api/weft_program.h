// Compiles models to programs, and saves and loads those. A program never changes, so threads may share one.
#ifndef WEFT_PROGRAM_H
#define WEFT_PROGRAM_H

#include "weft_isa.h"
#include "weft_tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_program weft_program;

typedef struct {
  const char *name;
  weft_tensor tensor;
} weft_named_tensor;

// Schedules the layer at this index of the report with this algorithm. Layer -1 stands for every layer.
typedef struct {
  int layer, algorithm;
} weft_pin;

// An input that takes an output's value from the run before.
typedef struct {
  const char *input, *output;
} weft_state;

// Set `size` to the struct's sizeof, and leave zero what you do not need. NULL options ask for the defaults.
typedef struct {
  size_t size;
  const weft_config *config;  // NULL: weft_config_built()
  const char *tuning_file;    // NULL: the file that $WEFT_TUNING names, if any; "": none
  const char *denylist_file;  // NULL: the file that $WEFT_DENYLIST names, if any; "": none
  const weft_pin *pins;       // these go before the tuning file, and the denylist goes before both
  // Values for those of a model's inputs that must be constants, such as ONNX scales and zero points. They are then
  // not inputs of the program. The others only give their shapes to a model that leaves some open.
  const weft_named_tensor *inputs;
  int pin_count, input_count;
  int memory_latency;        // the cycles to schedule for; 0: those of the reference configuration
  const char *signature;     // which of a TFLite file's; NULL: serving_default, or the only one
  const char *oracle;        // whose bits a TFLite file gives: "tflite", as NULL does, or "litert"
  const weft_state *states;  // inputs that become state, which starts as `inputs` gives it or else as zeros
  int state_count;
  int stream;  // if not 0, and there are no `states`: an ONNX model's recurrent operators keep their state
} weft_compile_options;

// Takes a TFLite, ONNX or StableHLO model, told apart by content. A .weft file, or assembly text in a .s file, is
// loaded as it is. Loading a program, here or below, refuses one that uses an algorithm which the denylist bars.
WEFT_CHECKED weft_status weft_compile(const char *path, const weft_compile_options *options, weft_program **compiled);

// The same for a model or a .weft file in memory, which need not outlive the call. An ONNX model must hold all its
// data.
WEFT_CHECKED weft_status weft_compile_bytes(const void *bytes, size_t size, const weft_compile_options *options,
                                            weft_program **compiled);

// The name of the module in a StableHLO artifact, cut to fit.
WEFT_CHECKED weft_status weft_stablehlo_name(const void *bytes, size_t size, char *name, size_t capacity);

// The id, for a weft_pin, of the algorithm with this name or number.
WEFT_CHECKED weft_status weft_algorithm_parse(const char *text, int *algorithm);

// The .weft format. Loading validates the whole file. The caller passes `*bytes` to free().
WEFT_CHECKED weft_status weft_program_save(const weft_program *program, const char *path);
WEFT_CHECKED weft_status weft_program_load(const char *path, weft_program **loaded);
WEFT_CHECKED weft_status weft_program_to_bytes(const weft_program *program, void **bytes, size_t *size);
WEFT_CHECKED weft_status weft_program_from_bytes(const void *bytes, size_t size, weft_program **loaded);

// Takes NULL too.
void weft_program_destroy(weft_program *program);

// Reads a configuration file. Parameters that it leaves out have their reference values. `latency` may be NULL.
WEFT_CHECKED weft_status weft_config_read(const char *path, weft_config *config, int *latency);

// What one sample takes, as far as that is known without a run. Set `size` to the struct's sizeof.
typedef struct {
  size_t size;
  int64_t instructions;
  int64_t macs, host_macs, host_elements;  // as in weft_cost
} weft_work;

WEFT_CHECKED weft_status weft_program_work(const weft_program *program, weft_work *work);

// An input or output. Where the model gives one scale for it, real = scale x (stored - zero_point); else scale is 0.
// The name lasts as long as the program.
typedef struct {
  const char *name;
  weft_type type;
  float scale;
  int32_t zero_point;
} weft_port;

const weft_config *weft_program_config(const weft_program *program);
int weft_program_input_count(const weft_program *program);
int weft_program_output_count(const weft_program *program);
WEFT_CHECKED weft_status weft_program_input(const weft_program *program, int index, weft_port *port);
WEFT_CHECKED weft_status weft_program_output(const weft_program *program, int index, weft_port *port);

// The second name that a TFLite signature gives an input or output, or NULL. It lasts as long as the program.
const char *weft_program_input_alias(const weft_program *program, int index);
const char *weft_program_output_alias(const weft_program *program, int index);

#ifdef __cplusplus
}
#endif
#endif
