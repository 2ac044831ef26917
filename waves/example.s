# The program with a wrong sum in docs/reference/debugging.md: y = a x b^T on a 4x4 core, in two tiles of four rows.
config array_size=4
output y int32 8x4

# a, 8 x 4
data int8   12  -7  33  90    -45  18  -3  77     5  64 -99  21    100 -31   8 -60
data int8  -17  42  56  -2     29 -88  11  35    70  46 -128  9     -6  13  81 -54
# b, 4 x 4
data int8   25 -14  61   3    -28  12 -128 -50   19  94  -7  40    -73   2  36  15

load  sram=act    region=constants bytes=32
load  sram=weight region=constants bytes=16 offset=32 give=compute
gemm  take=load give=drain width=4 channels=4 depth=4 x_step=4 x_limit=16 y_limit=1 weight_pitch=4
drain take=compute width=4 channels=4 output=int32 region=y x_stride=16
gemm  give=drain act=16 acc=1024 width=4 channels=4 depth=4 x_step=4 x_limit=16 y_limit=1 weight_pitch=4
drain take=compute acc=1024 width=4 channels=4 output=int32 region=y offset=64 x_stride=16
