#ifndef REPLAY_VERILATED_DPI_H
#define REPLAY_VERILATED_DPI_H

#include "verilated.h"
#include "vltstd/svdpi.h"

#endif
