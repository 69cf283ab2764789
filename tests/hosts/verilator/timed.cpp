// Delays in the harness's time, imports, exports from within and without, and exit() in an import.
#include "Vtimed.h"
#include "Vtimed__Dpi.h"

int weigh(int value) {
    std::printf("%s weighs %d after %d words\n", svGetNameFromScope(svGetScope()), value, describe());
    return value % 7 + 1;
}

void leave(int status) { std::exit(status); }

int main() {
    Vtimed top;
    top.seed = 2;
    top.eval();
    svSetScope(svGetScopeFromName("TOP.timed"));
    while (top.eventsPending()) {
        Verilated::time(top.nextTimeSlot());
        top.eval();
        if (Verilated::time() == 40) bump(100);
        std::printf("%d: %d %d\n", static_cast<int>(Verilated::time()), top.clk, top.count);
    }
}
