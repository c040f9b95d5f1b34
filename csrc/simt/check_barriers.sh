#!/bin/bash
# Removes each barrier of the kernels in turn, and fails unless the operator suite notices every one.
# Usage: check_barriers.sh POLDER_SUITE, which must pass as it is
set -u
suite=$1
export POLDER_SIMT_CAPABILITY=86
ulimit -c 0

# The cases that reach a file's barriers. Any other file gets the whole suite.
cases_for() {
  case $1 in
    knn*) echo "knn w,knn i" ;;
    edge_*) echo "edge_max 2,edge_max_backward 2" ;;
    dense_* | product.cuh) echo "dense_max 1,dense 1" ;;
    reverse_graph.cu) echo reverse_graph ;;
    rows.cuh | sums.cu) echo column_products ;;
  esac
}

count=0 missed=0
for site in $(cd "$(dirname "$0")/../cuda" && grep -nE '__sync(threads|warp)\(\)' ./*.cu ./*.cuh | cut -d: -f1,2 | cut -c3-); do
  IFS=, read -ra prefixes <<<"$(cases_for "${site%:*}")"
  count=$((count + 1))
  # A crash counts too: indices read too early are poison.
  if output=$(POLDER_SIMT_SKIP_BARRIER=$site "$suite" "${prefixes[@]}" 2>&1) || [[ $output == "no case"* ]]; then
    echo "the suite does not notice when the barrier at $site is removed: $output"
    missed=$((missed + 1))
  fi
done
echo "the suite failed for $((count - missed)) of $count barriers removed"
((count > 0 && missed == 0))
