#pragma once

#include "frontend/verilog/prepare/rewrite.hpp"

namespace replay {

/// Goes through all the code that can run, in every instance, and rewrites or refuses what Yosys would not simulate.
void survey_design(Rewrite& rewrite);

} // namespace replay
