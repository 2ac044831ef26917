weft 2
input  x float32 8x32
output y float32 8x32  # half of each element's distance from its row's maximum

body function=copy     a=memory             writes=1 result=0 row_step=32
body function=maximum  a=r0 b=memory        writes=1 result=0 row_step=32 offset=16
body function=swap     a=r0 constant=8      writes=1 result=1
body function=maximum  a=r0 b=r1            writes=1 result=0
body function=swap     a=r0 constant=4      writes=1 result=1
body function=maximum  a=r0 b=r1            writes=1 result=0
body function=swap     a=r0 constant=2      writes=1 result=1
body function=maximum  a=r0 b=r1            writes=1 result=0
body function=swap     a=r0 constant=1      writes=1 result=1
body function=maximum  a=r0 b=r1            writes=1 result=0
body function=add      a=r0 c=memory negate_addend=1 writes=1 result=1 row_step=32 loop_step=16 opens=1
body function=multiply a=r1 b=constant constant=0.5  stores=1          row_step=32 loop_step=16 closes=1

load   sram=body region=constants bytes=192
load   sram=acc  region=x bytes=1024 give=vector
vector take=load give=drain steps=12 rows=8 iterations=2 lanes=16 last_lanes=16
drain  take=vector channels=256 output=int32 region=y
