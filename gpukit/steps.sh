# shellcheck shell=bash disable=SC2154 # run.sh exports tile
# The steps of run.sh. Each tries all its parts, and fails if any did.

failed=0
attempt() { "$@" || { echo "FAILED: $*" && failed=1; }; }
rehearsing() { [[ -n $REHEARSE_WITH ]]; }
test_flags=(-test.v -gpu "$POLDER_CUDA_LIBRARY" ${REHEARSE_WITH:+-rehearsal})
go_tests() { bin/csrc.test "${test_flags[@]}" "$@" | grep -v '^ *=== '; }

describe_machine() {
  attempt bin/polder --version
  rehearsing || attempt nvidia-smi --query-gpu=name,compute_cap,driver_version,memory.total,memory.used --format=csv
  attempt nvcc --version
  attempt lscpu >work/lscpu
  grep -E '^(Model name|CPU\(s\)):' work/lscpu
  return $failed
}

build_library() {
  local architecture=native
  rehearsing && architecture=90
  cmake -S . -B work/build --log-level=WARNING -DCMAKE_CUDA_ARCHITECTURES=$architecture \
    -DCMAKE_CUDA_HOST_COMPILER="${CXX:-g++}" &&
    MAKEFLAGS=--no-print-directory cmake --build work/build -j "$(nproc)" --target polder_suite | sed '/Building /d'
}

# The operator suite, whole networks against the CPU, and full-size batches, in each arithmetic.
run_tests() { go_tests -test.run '^TestCUDA' -test.skip MemoryPlan; }

check_memory_plan() { go_tests -test.run '^TestCUDAMemoryPlan'; }

classify_as() {
  local name=$1 TIMEFORMAT="$1: %R s from file to file"
  shift
  time bin/polder classify "$tile" -o "work/$name.laz" --overwrite "$@"
}

# agreement TRUTH PREDICTED FLOOR
agreement() {
  bin/polder evaluate "$1" "$2" --json |
    awk -v pair="$2 against $1" -v floor="$3" '
      /"overall_accuracy"/ && !found++ { share = $2 + 0; printf "%s: %.4f%% of labels agree\n", pair, 100 * share }
      END { exit !(found && share >= floor) }'
}

compare_labels() {
  local size=800
  rehearsing && size=25
  [[ -e $tile ]] || attempt bin/polder demo -o work --size $size --device cpu >/dev/null
  attempt classify_as cpu --device cpu
  attempt classify_as float32 --device cuda:0
  attempt classify_as tf32 --device cuda:0 --tf32
  attempt agreement work/cpu.laz work/float32.laz 0.999
  attempt agreement work/cpu.laz work/tf32.laz 0
  # What TF32 costs in accuracy, if the tile has classes of its own.
  agreement "$tile" work/float32.laz 0
  agreement "$tile" work/tf32.laz 0
  return $failed
}

# bench JOB BLOCKS POINTS [FLAG...]
bench() {
  local size=(--batch "$2" --n "$3")
  rehearsing && size=(--n 30 --runs 1)
  echo "-- $* ${POLDER_CUDA_FLOAT32:-}"
  attempt bin/polder bench "$1" --device cuda:0 "${size[@]}" "${@:4}"
}

time_polder() {
  local float32 job
  for float32 in plain split; do
    POLDER_CUDA_FLOAT32=$float32 bench infer 32 4096
    POLDER_CUDA_FLOAT32=$float32 bench train 8 4096
  done
  bench infer 32 4096 --tf32
  bench train 8 4096 --tf32
  bench infer 1 98000
  bench knn 32 4096 --file "$tile"
  for job in classify laz-read laz-write; do bench $job 1 1 --file "$tile"; done
  return $failed
}

# The tools run side by side, since racecheck alone can take a minute. cuBLAS's own kernels are not ours to check.
sanitize() {
  local run tool float32 wrapper pids=()
  for run in memcheck:plain memcheck:split racecheck:plain racecheck:split synccheck:split; do
    tool=${run%:*} float32=${run#*:}
    wrapper=(compute-sanitizer --tool "$tool" --error-exitcode 1 --print-limit 10 --kernel-name kns=polder)
    rehearsing && wrapper=()
    (
      POLDER_CUDA_FLOAT32=$float32 "${wrapper[@]}" work/build/polder_suite 2>&1 | sed -u "s/^/$run: /"
    ) &
    pids+=($!)
  done
  for run in "${pids[@]}"; do wait "$run" || failed=1; done
  return $failed
}

# Adds up Nsight Compute's rows by kernel. Shares of the card's peaks are weighted by time.
top_kernels() {
  awk -F'","' '
    { gsub(/^"|",*$/, "") }
    $1 == "ID" { for (i = 1; i <= NF; i++) column[$i] = i; next }
    !("Kernel Name" in column) || $1 !~ /^[0-9]+$/ { next }
    { value = $column["Metric Value"]; gsub(/,/, "", value)
      cell[$1, substr($column["Metric Name"], 1, 9)] = value; kernel[$1] = $column["Kernel Name"] }
    END {
      for (id in kernel) {
        name = kernel[id]; gsub(/void |polder::|cuda::|<?unnamed>::|\((polder::cuda::)?Arithmetic\)|\(bool\)|\(int\)/, "", name); sub(/\(.*/, "", name)
        ns = cell[id, "gpu__time"]; time[name] += ns; launches[name]++
        compute[name] += ns * cell[id, "sm__throu"]; memory[name] += ns * cell[id, "gpu__dram"]; warps[name] += ns * cell[id, "sm__warps"]
      }
      for (name in time) if (time[name] > 0)
        printf "%9.3f ms %4d launches  compute %3.0f%%  memory %3.0f%%  occupancy %3.0f%%  %s\n", time[name] / 1e6,
          launches[name], compute[name] / time[name], memory[name] / time[name], warps[name] / time[name], substr(name, 1, 70)
    }' | sort -rn | awk 'NR <= 15 { print } END { exit NR == 0 }'
}

# The memory test runs each full-size job exactly once. Its own verdict means nothing under a profiler.
profile_kernels() {
  local job share=avg.pct_of_peak_sustained
  local metrics=gpu__time_duration.sum,sm__throughput.${share}_elapsed,gpu__dram_throughput.${share}_elapsed,sm__warps_active.${share}_active
  local wrapper=(ncu --clock-control none --cache-control none --csv --print-units base --metrics "$metrics")
  rehearsing && wrapper=()
  for job in infer train; do
    echo "-- $job"
    "${wrapper[@]}" bin/csrc.test "${test_flags[@]}" -test.run '^TestCUDAMemoryPlan' -memory-job $job >work/$job.csv 2>&1
    top_kernels <work/$job.csv || rehearsing || { head -n 20 work/$job.csv && failed=1; }
  done
  return $failed
}

# One row at a time, the targets first, so that running out of time loses only the last ones.
time_beside_peers() {
  local row compare=(bin/compare -polder bin/polder -python "$PYTHON" -peers peers/speed.py)
  if rehearsing; then
    "${compare[@]}" -device cpu -only '^k-NN, 4,096 × 3-D$'
    return
  fi
  for row in '^k-NN.*64-D' {^Inference,^Training}'.*TF32' {^Inference,^Training}'.*float32' '^k-NN.*3-D' ^EdgeConv; do
    attempt "${compare[@]}" -device cuda -compile -only "$row"
  done
  return $failed
}
