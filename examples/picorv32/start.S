// The first instructions after reset.
    .section .start, "ax"
    .globl _start
_start:
    la sp, stack_top
    j main
