#pragma once

#include "frontend/verilog/prepare/design_translator.hpp"
#include "frontend/verilog/vpi_hierarchy.hpp"

namespace replay {

/// All but its inputs.
VpiHierarchy describe_hierarchy(DesignTranslator& design);

} // namespace replay
