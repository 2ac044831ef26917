#!/bin/sh
# Writes small valid files of each format that the command reads. Usage: seeds.sh WEFT PYTHON FOLDER
set -eu
weft=$1 python=$2 seeds=$3
mkdir -p "$seeds"

"$python" - "$seeds" <<'END'
import sys
import numpy as np

x = np.arange(24).reshape(2, 3, 4)
np.save(f"{sys.argv[1]}/plain.npy", x.astype(np.int8))
np.save(f"{sys.argv[1]}/turned.npy", np.asfortranarray(x.astype(">f2")))
np.savez(f"{sys.argv[1]}/stored.npz", a=x.astype(np.int32), b=x > 3)
np.savez_compressed(f"{sys.argv[1]}/deflated.npz", x.astype(float))
END

cat > "$seeds/steps.graph" <<'END'
graph 1
tensor %0 "x" int8 (1, 3, 3, 2)
tensor %1 "w" int8 (1, 2, 2, 2) data 0102030405060708
tensor %2 "c" int8 (1, 2, 2, 1)
tensor %3 "t" int8 (1, 2, 2, 1)
tensor %4 "y" int8 (1, 2, 2, 1)
layer 0 "conv" "CONV" %2
layer 1 "turn" "TRANSPOSE" %3
layer 2 "add" "ADD" %4
inputs (%0)
node %2 = conv (%0, %1) layer 0 low -128 high 127 kernel (2, 2) stride (1, 1) dilation (1, 1) groups 1
node %3 = transpose (%2) layer 1 ints (0, 2, 1, 3)
node %4 = add (%3, %2) layer 2 low -128 high 127
outputs (%4)
end
END
"$weft" compile "$seeds/steps.graph" -o "$seeds/steps.weft"
"$weft" disasm "$seeds/steps.weft" -o "$seeds/steps.s"
cat > "$seeds/host.graph" <<'END'
graph 2
tensor %0 "x" int8 (2, 3) quant (0.5:1)
tensor %1 "i" int32 (2) data 0100000000000000
tensor %2 "g" int8 (2, 3)
tensor %3 "j" int8 (2, 3)
tensor %4 "s" int8 (2, 3)
tensor %5 "f" float32 (2, 3)
tensor %6 "y" float32 (2, 3)
layer 0 "all" "HOST" %6
inputs (%0)
node %2 = gather (%0, %1) layer 0
node %3 = binary (%2, %0) layer 0 function maximum
node %4 = softmax (%3) layer 0 beta 2 quant_a (0.5:1)
node %5 = dequantize (%4) layer 0 quant_a (0.25:-128)
node %6 = slice (%5) layer 0 first (1, 0) step (-1, 1)
outputs (%6, %2)
end
END
"$weft" compile "$seeds/host.graph" -o "$seeds/host.weft"
"$weft" asm docs/examples/matmul.s -o "$seeds/matmul.weft"

"$python" -c 'import sys, numpy; numpy.save(sys.argv[1], numpy.ones((1, 3, 3, 2), "i1"))' "$seeds/x.npy"
rm -f "$seeds/operators.log"
"$weft" run "$seeds/steps.weft" --input "$seeds/x.npy" --quiet --operator-log "$seeds/operators.log"
"$weft" gemm --size 2x3x4 --quiet --operator-log "$seeds/operators.log" >/dev/null
"$weft" tune "$seeds/operators.log" -o "$seeds/tuning.csv" >/dev/null
printf 'algorithm;fingerprint;config\n1;matmul-*;array_size=16\n' > "$seeds/denylist.csv"
printf 'Layer,M,N,K\nfirst,3,5,7\n' > "$seeds/gemm.csv"
