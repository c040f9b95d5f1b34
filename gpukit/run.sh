#!/bin/bash
# Builds, checks, times and profiles Polder on this machine's first GPU, and writes report.txt beside this script.
# It goes on after a failed step, and stops within 8 minutes. README.md says what the machine needs.
#
#   ./run.sh [TILE]                   TILE is a LAS or LAZ file; without one, a synthetic town is made
#   REHEARSE_WITH=LIBRARY ./run.sh    runs small jobs on the CPU runner's library, to test this script
set -u -o pipefail
tile=${1:+$(realpath -e "$1")} || exit 1
REHEARSE_WITH=${REHEARSE_WITH:+$(realpath "$REHEARSE_WITH")}
cd "$(dirname "$0")" || exit 1
rm -rf work && mkdir work && tar -xzf bin.tar.gz --no-same-owner || exit 1

export LC_ALL=C.UTF-8 PATH=$PATH:/usr/local/cuda/bin PYTHON=${PYTHON:-python3} REHEARSE_WITH tile=${tile:-work/synthetic-town.laz}
export POLDER_CUDA_LIBRARY=${REHEARSE_WITH:-$PWD/work/build/libpolder_cuda.so}
export LD_LIBRARY_PATH=${POLDER_CUDA_LIBRARY%/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
readonly deadline=$((SECONDS + 465))
failures=0

# step SECONDS NAME runs the function NAME of steps.sh, for at most that long.
step() {
  local began=$SECONDS limit=$(($1 < deadline - SECONDS ? $1 : deadline - SECONDS)) verdict="NOT RUN (no time left)"
  [[ -z $REHEARSE_WITH ]] || limit=900  # the runner is slow
  echo "== $2" | tee -a work/details
  if ((limit > 0)); then
    timeout --kill-after=3 "$limit" bash -u -o pipefail -c "source steps.sh && $2" >>work/details 2>&1 </dev/null
    case $? in
      0) verdict=passed ;;
      124 | 137) verdict="FAILED (out of time)" ;;
      *) verdict=FAILED ;;
    esac
  fi
  [[ $verdict == passed ]] || failures=$((failures + 1))
  printf '%-18s %4d s  %s\n' "$2" $((SECONDS - began)) "$verdict" | tee -a work/summary
  cat work/summary <(echo) work/details >report.txt
}

echo "Polder's GPU kit${REHEARSE_WITH:+: a REHEARSAL on the CPU runner, whose figures say nothing about any GPU}" >work/summary
step 10 describe_machine
step 120 build_library
step 90 run_tests
step 30 check_memory_plan
step 60 compare_labels
step 60 time_polder
step 70 sanitize
step 50 profile_kernels
step 465 time_beside_peers
echo "$failures steps did not pass; see $PWD/report.txt"
((failures == 0))
