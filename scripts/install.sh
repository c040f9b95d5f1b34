#!/usr/bin/env bash
# Lays out an installation. The program looks for the CUDA library in ../lib.
# usage: install.sh PROGRAM PREFIX [CUDA_LIBRARY]
set -euo pipefail
program=$1 prefix=$2 library=${3:-}

install -D -m 755 "$program" "$prefix/bin/polder"
if [[ $library ]]; then
  install -D -m 755 -t "$prefix/lib" "$library"
else
  echo "Installing for the CPU alone; run 'make cuda' first to use a GPU." >&2
fi
install -D -m 644 -t "$prefix/share/doc/polder" LICENSE NOTICE README.md
install -D -m 644 -t "$prefix/share/doc/polder/docs" docs/*

completion() { "$program" completion "$1" | install -D -m 644 /dev/stdin "$prefix/share/$2"; }
completion bash bash-completion/completions/polder
completion fish fish/vendor_completions.d/polder.fish
completion zsh polder/completion.zsh
