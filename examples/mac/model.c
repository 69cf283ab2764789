// Draws the operands for tb_dpi.sv, and sums their products as the design should.
#include "svdpi.h"

#include <stdio.h>
#include <stdlib.h>

struct model {
    uint64_t random;
    uint32_t sum;
    int products;
};

void* model_new(int seed) {
    struct model* model = calloc(1, sizeof *model);
    model->random = seed;
    return model;
}

void model_draw(void* handle, unsigned short* a, unsigned short* b) {
    struct model* model = handle;
    model->random = model->random * 6364136223846793005U + 1;
    *a = model->random >> 48;
    *b = model->random >> 32;
    model->sum += (uint32_t)*a * *b;
    ++model->products;
}

svBit model_check(void* handle, unsigned sum) {
    const struct model* model = handle;
    printf("after %d products, the model has %08x and the design %08x\n", model->products, model->sum, sum);
    return sum == model->sum;
}
