#!/bin/sh
# Tests and measures replay on this machine. See --help.
here=$(dirname "$(readlink -f "$0")")
export PATH="$here/bin:$PATH" PYTHONPATH="$here:$here/tests" PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1
exec python3 -P -m bundling.check "$@"
