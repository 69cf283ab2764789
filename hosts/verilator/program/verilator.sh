#!/bin/sh
# For build scripts that look for Verilator by its name, on PATH or in $VERILATOR_ROOT/bin.
exec "$(dirname "$(readlink -f "$0")")/../../../../bin/replay-verilator" "$@"
