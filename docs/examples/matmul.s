# y = a x b^T + bias, in one tile.
weft 2
input  a int8  8x32
input  b int8  4x32
output y int32 8x4
data int32 1000 2000 3000 4000  # the bias, at byte 0 of the constants

load  sram=bias   region=constants bytes=16  give=drain
load  sram=act    region=a         bytes=256
load  sram=weight region=b         bytes=128 give=compute
gemm  take=load give=drain width=8 channels=4 depth=32 x_step=32 x_limit=256 y_limit=1 weight_pitch=32
drain take=load,compute width=8 channels=4 biased=1 output=int32 region=y x_stride=16
