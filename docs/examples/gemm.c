// Multiplies two matrices on the simulated core. Build it against an installed Weft:
//   cc gemm.c $(pkg-config --cflags --libs weft) -o gemm
#include <stdio.h>
#include <weft.h>

enum { M = 2, N = 3, K = 4 };

static weft_status multiply(weft_ops *ops) {
  int8_t a[M][K] = {{1, 2, 3, 4}, {-128, -128, -128, -128}};
  int8_t b[N][K] = {{1, 0, 0, 0}, {1, 1, 1, 1}, {-128, -128, -128, -128}};
  int32_t product[M][N];
  weft_argument left = {.tensor = {{WEFT_INT8, 2, {M, K}}, a}};
  weft_argument right = {.tensor = {{WEFT_INT8, 2, {N, K}}, b}};
  weft_argument result = {.tensor = {{WEFT_INT32, 2, {M, N}}, product}};
  WEFT_TRY(weft_gemm(ops, NULL, &left, &right, NULL, NULL, &result));

  for (int m = 0; m < M; m++) printf("%d %d %d\n", product[m][0], product[m][1], product[m][2]);
  printf("%lld cycles\n", (long long)weft_model_report(weft_ops_latest(ops))->cost.cycles);
  return WEFT_OK;
}

int main(void) {
  weft_device *device = NULL;
  weft_ops *ops = NULL;
  weft_status status = weft_device_open(NULL, &device);
  if (status == WEFT_OK) status = weft_ops_create(device, NULL, &ops);
  if (status == WEFT_OK) status = multiply(ops);
  if (status != WEFT_OK) fprintf(stderr, "%s\n", weft_last_error());
  weft_ops_destroy(ops);
  weft_device_close(device);
  return status != WEFT_OK;
}
