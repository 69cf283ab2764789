// The functions of svdpi.h lie in replay's library, which is loaded only as the program runs. So each is a jump here.
#include <cstdio>
#include <cstdlib>

// clang-format off
#define WITH_INDICES(each, start, end) each(start##end) each(start##1##end) each(start##2##end) each(start##3##end)
#define FOR_FUNCTIONS(each) \
    each(svDpiVersion) each(svGetBitselBit) each(svGetBitselLogic) each(svPutBitselBit) each(svPutBitselLogic) \
    each(svGetPartselBit) each(svGetPartselLogic) each(svPutPartselBit) each(svPutPartselLogic) \
    each(svLeft) each(svRight) each(svLow) each(svHigh) each(svIncrement) each(svSize) each(svDimensions) \
    each(svGetArrayPtr) each(svSizeOfArray) WITH_INDICES(each, svGetArrElemPtr, ) \
    WITH_INDICES(each, svGetBitArrElem, ) WITH_INDICES(each, svGetLogicArrElem, ) \
    WITH_INDICES(each, svPutBitArrElem, ) WITH_INDICES(each, svPutLogicArrElem, ) \
    WITH_INDICES(each, svGetBitArrElem, VecVal) WITH_INDICES(each, svGetLogicArrElem, VecVal) \
    WITH_INDICES(each, svPutBitArrElem, VecVal) WITH_INDICES(each, svPutLogicArrElem, VecVal) \
    each(svGetScope) each(svSetScope) each(svGetNameFromScope) each(svGetScopeFromName) \
    each(svPutUserData) each(svGetUserData) each(svGetCallerInfo) each(svIsDisabledState) each(svAckDisabledState) \
    each(svGetTime) each(svGetTimeUnit) each(svGetTimePrecision) each(replay_dpi_export)

static void refuse_early_call() {
    std::printf("%%Error: a DPI function is called before any model has been made\n");
    std::exit(1);
}

#define DEFINE(name) \
    extern "C" { \
    __attribute__((used, visibility("hidden"))) void (*replay_to_##name)() = refuse_early_call; \
    __attribute__((naked)) void name() { __asm__("jmp *replay_to_" #name "(%rip)"); } \
    }
FOR_FUNCTIONS(DEFINE)

namespace replay_verilator {

void bind_dpi(void* library, void* (*find)(void*, const char*)) {
#define BIND(name) replay_to_##name = reinterpret_cast<void (*)()>(find(library, #name));
    FOR_FUNCTIONS(BIND)
}

} // namespace replay_verilator
// clang-format on
