#!/usr/bin/env bash
# Usage: demo.sh FOLDER. Leaves its run files in that folder, and fails if any result is wrong.
set -euo pipefail

here=$(dirname "$(readlink -f "$0")")
mkdir -p "$1/rtl"
cd "$1"

step() { printf '\n\n== %s\n' "$*"; }
show() { echo "\$ $*" >&2; "$@"; }
fail() { echo "demo: $*" >&2; exit 1; }

cp "$here/tb.sv" "$SERV_RTL/sw/zephyr_hello.hex" .
cp "$SERV_RTL"/rtl/*.v "$SERV_RTL"/servant/servant{,_arbiter,_gpio,_mux,_ram,_timer}.v rtl
sources=(tb.sv -y rtl +firmware=zephyr_hello.hex)

step "Boot Zephyr on SERV under an ordinary testbench, and stop while a task is reading the second line"
show replay run "${sources[@]}" --until 4.6ms --backend cpu -o boot.ckpt --force | tee console.txt

step "Resume in a new process, on another backend"
show replay resume boot.ckpt --backend interp | tee -a console.txt
printf '***** Booting Zephyr OS zephyr-v1.14.1-4-gc7c2d62513fe *****\nHello World! service\n' |
    cmp - <(sed -n 's/^[0-9]* ns: //p' console.txt) || fail "these are not Zephyr's two lines"

step "Plant a bug in the processor, so that its AND instruction gives an OR"
show sed -i 's/i_op_b & i_rs1/(i_op_b | i_rs1)/' rtl/serv_alu.v
planted=serv_alu.v:$(grep -n 'i_op_b | i_rs1' rtl/serv_alu.v | cut -d: -f1)
show replay run "${sources[@]}" --backend cpu -o faulty.ckpt --force && fail "the testbench did not notice the bug"

step "Find where the two runs part"
show replay bisect boot.ckpt faulty.ckpt | tee found.txt && fail "bisect found no difference"
grep -q "because of .*$planted" found.txt || fail "bisect did not name $planted"

step "Bisect named the edited line, $planted. The run files are in $PWD"
