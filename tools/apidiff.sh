#!/bin/sh
# Fails on any incompatible change to a package outside internal/ since the release, or since the commit given.
set -eu
cd "$(dirname "$0")/.."
released=${1:-4707e24}
PATH=$PWD/.tools/bin:$PATH
command -v apidiff >/dev/null || { echo "apidiff is missing; run make prepare" >&2; exit 1; }
git cat-file -e "$released^{commit}" || { echo "this clone lacks $released; run git fetch --unshallow" >&2; exit 1; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/old"
git archive "$released" | tar -x -C "$work/old"
# With -trimpath, the build cache serves each new copy of the release.
export_old() { (cd "$work/old" && GOFLAGS=-trimpath apidiff "$@"); }

export_old -m -w "$work/module" peon
apidiff -m -incompatible "$work/module" peon >"$work/changes" 2>"$work/log" || { cat "$work/log" >&2; exit 1; }

# apidiff takes a type that became an alias of its namesake in another package for a different type, and looks no
# further. So each such type is compared with its namesake, and the move itself is then no change.
sed -n 's|^- \./\([^.]*\)\.\([A-Za-z0-9_]*\): changed from \2 to \(peon/.*\)\.\2$|peon/\1 \3 \2|p' "$work/changes" >"$work/moved"
: >"$work/unqualify"
while read -r from to type; do
	export_old -w "$work/package" "$from"
	apidiff -allow-internal -incompatible "$work/package" "$to" >"$work/namesake"
	grep -E "^- (\(\*)?${type}[.:)]|: value changed " "$work/namesake" | sed "s|^- |- $to: |" >>"$work/changes"
	printf '%s\n' "s|$to\.$type|$type|g" "s|$from\.$type|$type|g" >>"$work/unqualify"
done <"$work/moved"

breaks=$(sed -f "$work/unqualify" "$work/changes" | sed '/: changed from \(.*\) to \1$/d' | sort -u)
[ -z "$breaks" ] || { printf 'Incompatible with %s:\n%s\n' "$released" "$breaks" >&2; exit 1; }
