# Depthwise work and gemms that share accumulators with no token between them, as one queue allowed.
input  x int8  8x16
input  w int8  16x16
output y int32 3x8x16

load  sram=act    region=x bytes=128
load  sram=weight region=w bytes=256 give=compute
gemm  take=load width=8 channels=16 depth=16 x_step=16 x_limit=128 y_limit=1 weight_pitch=16
depthwise give=drain accumulate=1 width=8 channels=16 x_step=16 x_limit=128 y_limit=1
max   give=drain acc=64 width=8 channels=16 kernel_width=2 x_step=16 kx_step=16 x_limit=128 y_limit=1 pad=-256
drain take=compute give=compute width=8 channels=16 output=int32 region=y x_stride=64
drain take=compute width=8 channels=16 acc=64 output=int32 region=y offset=512 x_stride=64
sum   take=drain width=8 channels=16 x_step=16 x_limit=128 y_limit=1
gemm  give=drain,load accumulate=1 width=8 channels=16 depth=16 x_step=16 x_limit=128 y_limit=1 weight_pitch=16
# drain take=compute width=8 channels=16 output=int32 region=y offset=1024 x_stride=64 rule=float
raw 26000000000400200040002000020000200000000000000000000400000000000000000000000000000000000000000000000000000000000000000000000000
