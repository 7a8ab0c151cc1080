#!/bin/sh
# Installs the agents that only "make test-agents" runs, and the Node.js that two of them need.
set -eu
cd "$(dirname "$0")/../.."

if [ ! -x .tools/node22/bin/node ] && ! node -e 'process.exit(+(parseInt(process.versions.node) < 22))'; then
	micromamba create -q -y -p "$PWD/.tools/node22" -c conda-forge nodejs=22
fi
lock=tools/agents/package-lock.json
if ! cmp -s $lock tools/agents/node_modules/.installed; then
	# The lock leaves out some builds for other systems, which "npm ci" refuses. This keeps to it all the same.
	npm install --no-save --prefix tools/agents --ignore-scripts --no-audit --no-fund --loglevel=error
	cp $lock tools/agents/node_modules/.installed
fi
