#!/bin/sh
# Updates vendorHash in flake.nix. Run it after changing go.mod, or importing another package of a module.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
go mod vendor -o "$scratch/vendor"
hash=$(nix --extra-experimental-features nix-command hash path "$scratch/vendor")
sed "s|vendorHash = \".*\"|vendorHash = \"$hash\"|" flake.nix >"$scratch/flake.nix"
cp "$scratch/flake.nix" flake.nix
