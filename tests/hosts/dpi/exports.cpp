// Serves whichever port of exports.sv called it.
#include "svdpi.h"

extern "C" {
int take();
void report(const char* who, int taken);

void service(int budget) {
    // Only the last component is used: simulators differ in what they put before the top module.
    const char* leaf = svGetNameFromScope(svGetScope());
    for (const char* p = leaf; *p; ++p)
        if (*p == '.') leaf = p + 1;
    int taken = 0;
    while (taken < budget && take()) ++taken;
    report(leaf, taken);
}
}
