#!/bin/bash
# Checks that the library has code for every architecture, and that its kernels use the instructions they were
# written for. Usage: check_instructions.sh LIBRARY
set -euo pipefail
library=$1

# One line for each instruction that a kernel has: architecture, kernel, instruction.
listing=$(cuobjdump -sass "$library" | c++filt | awk '
  /code for sm_/ { architecture = $3 }
  /Function : / { kernel = $0; gsub(/.*Function : | |polder::|cuda::|\(anonymous namespace\)::/, "", kernel)
                  gsub(/\(Arithmetic\)/, "", kernel) }
  /^ +\/\*[0-9a-f]+\*\// { line = architecture " " kernel " " ($2 ~ /^@/ ? $3 : $2); if (!seen[line]++) print line }')

failed=0
# expect ARCHITECTURES KERNELS INSTRUCTION...: each kernel that matches has each instruction, on each architecture.
expect() {
  local architectures=$1 kernels=$2 architecture instruction lines
  shift 2
  for architecture in $architectures; do
    lines=$(grep -E "^sm_$architecture [^ ]*($kernels)" <<<"$listing" || true)
    for instruction; do
      if [[ -z $lines || $(cut -d' ' -f2 <<<"$lines" | sort -u) != $(grep -E " $instruction" <<<"$lines" | cut -d' ' -f2 | sort -u) ]]; then
        echo "sm_$architecture: $kernels lacks $instruction"
        failed=1
      fi
    done
  done
}

newer="80 86 89 90"
all="75 $newer"
wide_load='LDG\.E\.128'
for kernel in fused_dense pooled_dense edge_layer_max edge_layer_gradient edge_layer_weight_sums; do
  expect "$all" "$kernel<0" FFMA 'LDS(\.U)?\.128'
  expect "$newer" "$kernel<1" 'HMMA\.1688\.F32\.TF32' 'LDS\.128'
  expect "$newer" "$kernel<2" 'HMMA\.1688\.F32\.TF32' 'LDS\.128'
done
expect "$newer" '(fused|pooled)_dense|knn_search' 'LDGSTS.*\.128'
expect "$all" 'edge_layer_[a-z_]+<0|knn_search|visit_cells<4,[^Z]|sum_cells|sum_blocks' "$wide_load"
expect "$newer" 'edge_layer_[a-z_]+<[12]' "$wide_load"
expect "$all" 'fused_dense<0|edge_layer_[a-z_]+<0|visit_cells<4' 'STG\.E\.128'
expect 75 knn_search 'HMMA\.1688\.F32'
expect "$newer" knn_search 'HMMA\.16816\.F32'

if grep -E ' (ATOM|RED)[^ ]*\.F(16|32|64)' <<<"$listing"; then
  echo "these kernels use float atomics, whose results do not repeat"
  failed=1
fi
if [[ $(cuobjdump -lptx "$library") != *sm_90* ]]; then
  echo "the library has no PTX for newer cards"
  failed=1
fi
((failed == 0)) && echo "$(cut -d' ' -f2 <<<"$listing" | sort -u | wc -l) kernels have their instructions on sm_${all// /, sm_}"
