#pragma once

#include "design/netlist/boundary.hpp"
#include "frontend/verilog/prepare/types.hpp"

namespace slang::ast {
class SubroutineSymbol;
}

namespace replay {

/// Whether a formal of this type leaves a dimension open.
bool is_open_array(const ast::Type& formal);
/// What lies within the outermost unpacked dimension of a formal. Null if it has none.
const ast::Type* within_dimension(const ast::Type& formal);

/// As C sees an import, or an export under that name. Throws Untranslatable.
DpiRoutine dpi_routine(const ast::SubroutineSymbol& subroutine, std::string_view export_name = {});

} // namespace replay
