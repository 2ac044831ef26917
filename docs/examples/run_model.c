// Compiles a model that has one input and one output, runs it on zeros, and prints each layer's cycles.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

static weft_status run_once(const weft_program *program, weft_model *model) {
  weft_port in, out;
  WEFT_TRY(weft_program_input(program, 0, &in));
  WEFT_TRY(weft_program_output(program, 0, &out));
  weft_argument input = {.tensor = {in.type, calloc(1, weft_type_bytes(&in.type))}};
  weft_argument output = {.tensor = {out.type, calloc(1, weft_type_bytes(&out.type))}};
  weft_status status = weft_model_run(model, &input, 1, &output, 1, NULL);
  free(input.tensor.data);
  free(output.tensor.data);
  return status;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s MODEL\n", argv[0]);
    return 2;
  }
  weft_program *program = NULL;
  weft_device *device = NULL;
  weft_model *model = NULL;
  weft_status status = weft_compile(argv[1], NULL, &program);
  if (status == WEFT_OK) status = weft_device_open(NULL, &device);
  if (status == WEFT_OK) status = weft_model_load(device, program, &model);
  if (status == WEFT_OK) status = run_once(program, model);
  if (status != WEFT_OK) fprintf(stderr, "%s\n", weft_last_error());
  for (int i = 0; status == WEFT_OK && i < weft_model_report(model)->layer_count; i++) {
    const weft_layer_report *layer = weft_model_layer_report(model, i);
    printf("%-20s %8" PRId64 " cycles, %" PRId64 " host elements\n", layer->op, layer->cost.cycles,
           layer->cost.host_elements);
  }
  weft_model_unload(model);
  weft_device_close(device);
  weft_program_destroy(program);
  return status != WEFT_OK;
}
