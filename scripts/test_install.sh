#!/usr/bin/env bash
# Installs the last commit in each documented way, outside the checkout, and classifies a tile with each.
# usage: test_install.sh ARCHIVE
set -euo pipefail
module=$(go list -m) commit=$(git rev-parse HEAD) checkout=$PWD archive=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# A copy with no history, since Go cannot fetch from a shallow clone.
snapshot=$(git -c user.name=test -c user.email=test@example.com commit-tree -m snapshot "HEAD^{tree}")
git init -q --bare --initial-branch=main "$work/polder.git"
git push -q "$work/polder.git" "$snapshot:refs/heads/main"
cd "$work"
# The module's public address leads to that local copy, and git may use no other transport.
export GOPRIVATE=$module GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1
export GIT_CONFIG_KEY_0=url.file://$work/polder.git.insteadOf GIT_CONFIG_VALUE_0=https://$module

echo "the archive"
tar -xzf "$archive"
packed=$(echo "$work"/polder-*/bin/polder)
"$packed" --version | grep -F "$commit"
"$packed" demo --size 60 --device cpu -o demo >/dev/null
tile=demo/synthetic-town.laz
"$packed" classify "$tile" --device cpu -o expected.laz
# With or without a card, it must get as far as CUDA itself.
"$packed" doctor >doctor.txt
grep -E 'CUDA library: .*/lib/libpolder_cuda.so|no GPU: .*(driver|no card)' doctor.txt

echo "go install"
GOBIN=$work/bin go install "$module/cmd/polder@$snapshot"
bin/polder --version | grep -F "${snapshot:0:12}"
bin/polder classify "$tile" --device cpu -o installed.laz
cmp expected.laz installed.laz

echo "a module that imports this one, then the same vendored"
mkdir user
cp "$checkout/scripts/testdata/user/main.go" user/
go -C user mod init example.com/user
go -C user get "$module/classify@$snapshot"
go -C user run . "$work/$tile" "$work/imported.laz"
cmp expected.laz imported.laz
go -C user mod vendor
GOPROXY=off go -C user run -mod=vendor . "$work/$tile" "$work/vendored.laz"
cmp expected.laz vendored.laz
