#ifndef REPLAY_VERILATED_FST_C_H
#define REPLAY_VERILATED_FST_C_H

#include "verilated.h"

class VerilatedFstC : public VerilatedTraceBaseC {
public:
    VerilatedFstC() : VerilatedTraceBaseC(true) {}
};

#endif
