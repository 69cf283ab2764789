#ifndef REPLAY_VERILATED_VCD_C_H
#define REPLAY_VERILATED_VCD_C_H

#include "verilated.h"

class VerilatedVcdC : public VerilatedTraceBaseC {
public:
    VerilatedVcdC() : VerilatedTraceBaseC(false) {}
};

#endif
