/* PicoSoC starts 1 MiB into its flash, and has 1 KiB of RAM at address 0. */
MEMORY { flash : ORIGIN = 1M, LENGTH = 1M }
SECTIONS { .image : { KEEP(*(.start)) *(.text* .rodata* .srodata*) } > flash }
stack_top = 1K;
