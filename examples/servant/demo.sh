#!/usr/bin/env bash
# Usage: demo.sh FOLDER. Leaves its run files in that folder, and fails if any result is wrong.
set -euo pipefail

here=$(dirname "$(readlink -f "$0")")
mkdir -p "$1"
cd "$1"

step() { printf '\n\n== %s\n' "$*"; }
show() { echo "\$ $*" >&2; "$@"; }
fail() { echo "demo: $*" >&2; exit 1; }

register=cpu.cpu.ctrl.o_ibus_adr
flip_cycle=300000

step "Boot Zephyr on SERV, and stop in the middle of its banner"
show replay compile "$here/sim.toml" -o servant.design
show replay run servant.design --cycles 250000 --backend cpu -o boot.ckpt --force

step "Resume on another backend"
show replay resume boot.ckpt --cycles 480000 --backend interp

step "Read all that the UART sent"
show replay log boot.ckpt console | tee console.txt
printf '***** Booting Zephyr OS zephyr-v1.14.1-4-gc7c2d62513fe *****\r\nHello World! service\r\n' |
    cmp - console.txt || fail "these are not Zephyr's 84 bytes"

step "Run again, and flip one bit of the program counter on the way"
show replay run servant.design --cycles 480000 --backend cpu --inject "$register[20]@$flip_cycle" -o faulty.ckpt --force

step "Find where the two runs part"
show replay bisect boot.ckpt faulty.ckpt && fail "bisect found no difference"
found=$({ replay bisect boot.ckpt faulty.ckpt --json || true; } |
    python3 -c 'import json, sys; found = json.load(sys.stdin); print(found["cycle"], *(s["name"] for s in found["signals"]))')
[ "$found" = "$flip_cycle $register" ] || fail "bisect named $found"

step "Bisect named the flipped register and its cycle. The run files are in $PWD"
