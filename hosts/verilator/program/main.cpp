// The program is all in the library, so the code that it compiles ahead is what a harness finds in the cache.
#include "hosts/include/verilator/replay_verilator.h"

extern "C" const ReplayLibrary* REPLAY_VERILATOR_ENTRY();

int main(int argc, char** argv) { return REPLAY_VERILATOR_ENTRY()->main(argc, argv); }
