#pragma once

namespace replay::verilator {

/// The program replay-verilator. Returns its status.
int verilate(int count, char** arguments);

} // namespace replay::verilator
