// The C side of tasks.sv.
#include "svdpi.h"

#include <stdio.h>

int bus_write(int data, const char** tag, int* sum);
int again(int depth);
int add(int amount);

static int key;

int drive(int count, int* sum) {
    static int numbers[] = {100, 200};
    svPutUserData(svGetScope(), &key, &numbers[svGetScope() == svGetScopeFromName("tb.lane[0].quick")]);
    *sum = 0;
    const char* tag = "";
    for (int i = 1; i <= count; ++i) bus_write(*(int*)svGetUserData(svGetScope(), &key) + i, &tag, sum);
    printf("C leaves %s after %s\n", svGetNameFromScope(svGetScope()), tag);
    svSetScope(svGetScopeFromName("store"));
    add(*sum);
    return 0;
}

int nested(int depth) {
    svTimeVal now = {sv_sim_time};
    svGetTime(svGetScope(), &now);
    return again(depth) + (depth == 2 ? 1000000 * (int)now.low : 1);
}

typedef struct {
    char kind;
    double weights[2];
    const char* name;
    svBitVecVal mask[2];
} item_t;

void change(item_t* items, float scale, float* half) {
    const char* first = items[0].name;
    items[0].name = items[1].name;
    items[1].name = first;
    for (int i = 0; i < 2; ++i) {
        items[i].kind = (char)(items[i].kind * 3);
        items[i].weights[i] *= scale;
        items[i].mask[1] = ~items[i].mask[1];
    }
    *half = scale / 8;
}

int reverse(svOpenArrayHandle values) {
    for (int low = svLow(values, 1), high = svHigh(values, 1); low < high; ++low, --high) {
        int* a = (int*)svGetArrElemPtr1(values, low);
        int* b = (int*)svGetArrElemPtr1(values, high);
        const int kept = *a;
        *a = *b;
        *b = kept;
    }
    return svSize(values, 1);
}

int width_of(svOpenArrayHandle packed_one) {
    return svSize(packed_one, 0) + (int)((svBitVecVal*)svGetArrayPtr(packed_one))[1] - 16;
}

void unknowns(svLogicVecVal* v, svLogic* s) {
    v->aval = 0xfb;
    v->bval = 0x6;
    *s = sv_x;
}
