// The release of Verilator whose interface these headers follow.
#ifndef REPLAY_VERILATED_CONFIG_H
#define REPLAY_VERILATED_CONFIG_H

#define VERILATOR_PRODUCT "Verilator"
#define VERILATOR_VERSION "5.052 (replay)"
#define VERILATOR_VERSION_INTEGER 5052000

#endif
