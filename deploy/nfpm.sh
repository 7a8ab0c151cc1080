#!/bin/sh
# Runs the pinned nfpm, building it into .tools the first time.
set -eu
version=v2.46.3
dir=$(cd "$(dirname "$0")/.." && pwd)/.tools/nfpm-$version
[ -x "$dir/nfpm" ] || GOBIN=$dir go install "github.com/goreleaser/nfpm/v2/cmd/nfpm@$version"
exec "$dir/nfpm" "$@"
