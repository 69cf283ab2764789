// A heap-allocated word memory for chandles.sv; an access returns the old contents.
#include "svdpi.h"

struct Memory {
    int* words;
    int size;
    int accesses;
};

extern "C" {
void* mem_create(int words) { return new Memory{new int[words](), words, 0}; }

int mem_access(void* h, svBit we, int addr, int data) {
    Memory* m = static_cast<Memory*>(h);
    const int old = m->words[addr % m->size];
    if (we) m->words[addr % m->size] = data;
    ++m->accesses;
    return old;
}

int mem_accesses(void* h) { return static_cast<Memory*>(h)->accesses; }

void mem_destroy(void* h) {
    delete[] static_cast<Memory*>(h)->words;
    delete static_cast<Memory*>(h);
}
}
