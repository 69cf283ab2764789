/* The package's own script takes every section, which lld refuses. The start-up code must be linked first. */
SECTIONS { .memory 0 : { *(.text .text.*) *(.rodata* .srodata* .data* .sdata* .sbss* .bss*) } }
