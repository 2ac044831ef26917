// Usage: load-program P.weft. Prints the CPU seconds from the file to a model that is ready to run.
#include <stdio.h>
#include <time.h>

#include "weft.h"

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: load-program P.weft\n", stderr);
    return 2;
  }
  weft_device *device = NULL;
  weft_program *program = NULL;
  weft_model *model = NULL;
  weft_status status = weft_device_open(&(weft_device_options){.size = sizeof(weft_device_options)}, &device);
  clock_t start = clock();
  if (status == WEFT_OK) status = weft_program_load(argv[1], &program);
  if (status == WEFT_OK) status = weft_model_load(device, program, &model);
  if (status == WEFT_OK) printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  if (status != WEFT_OK) fprintf(stderr, "%s\n", weft_last_error());
  weft_model_unload(model);
  weft_program_destroy(program);
  weft_device_close(device);
  return status != WEFT_OK;
}
