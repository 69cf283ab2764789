// One-dimensional open-array helpers for open_arrays.sv.
#include "svdpi.h"

extern "C" {
int weighted_sum(const svOpenArrayHandle values) {
    int sum = 0;
    for (int i = svLow(values, 1); i <= svHigh(values, 1); ++i)
        sum += (i + 1) * *static_cast<const int*>(svGetArrElemPtr1(values, i));
    return sum;
}

void fill_ramp(int start, const svOpenArrayHandle bytes) {
    const int low = svLow(bytes, 1);
    for (int i = 0; i < svSize(bytes, 1); ++i)
        *static_cast<char*>(svGetArrElemPtr1(bytes, low + i)) = static_cast<char>(start + 3 * i);
}
}
