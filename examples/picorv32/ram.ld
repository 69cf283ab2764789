/* The program takes the lower half of the RAM. The upper half holds its numbers and its stack. */
MEMORY { program : ORIGIN = 0, LENGTH = 2K }
SECTIONS { .image : { KEEP(*(.start)) *(.text* .rodata* .srodata* .data* .sdata* .bss* .sbss*) } > program }
stack_top = 4K;
