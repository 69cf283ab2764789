/* Linked into a design's DPI code, in place of some functions of the C and C++ libraries. It is C. */
void replay_dpi_exit(int status);
void replay_dpi_freed(void* pointer);

void __real_exit(int status);
void __wrap_exit(int status) {
    replay_dpi_exit(status);
    __real_exit(status);
}

#define FREEING(name)                                    \
    void __real_##name(void* pointer, unsigned long size); \
    void __wrap_##name(void* pointer, unsigned long size) { \
        replay_dpi_freed(pointer);                       \
        __real_##name(pointer, size);                    \
    }
FREEING(free)
/* The forms of `delete`, of which only those with an m have a size. */
FREEING(_ZdlPv)
FREEING(_ZdlPvm)
FREEING(_ZdaPv)
FREEING(_ZdaPvm)
