# The program of docs/guides/find-a-bug.md. It sums two rows of eight bytes, beside which it loads five other bytes.
weft 2
config array_size=8
output y int32 2x2

data int8  1  2  3  4  5  6  7  8    10 20 30 40 50 60 70 80   # the two rows
data int8  1  1  1  1  1  1  1  1     1 -1  1 -1  1 -1  1 -1   # two sets of weights
data int8 91 92 93 94 95 96 97 98    99  0  0  0  0  0  0  0   # the neighbours, and what follows them

load  sram=weight region=constants offset=16 bytes=16                      # 0
load  sram=act address=5 region=constants bytes=16                         # 1: the rows, at 5 to 20
load  sram=act address=0 region=constants offset=32 bytes=5                # 2: the neighbours, at 0 to 4
load  sram=act address=1024 region=constants bytes=48 rows=800 give=compute  # 3: stands for a layer's other work
gemm  take=load give=drain act=5 width=2 channels=2 depth=8 x_step=8 x_limit=16 y_limit=1 weight_pitch=8  # 4
drain take=compute width=2 channels=2 output=int32 region=y x_stride=8     # 5
