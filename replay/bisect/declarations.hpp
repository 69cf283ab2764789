#pragma once

#include "replay/bisect/report.hpp"

namespace replay {

/// Gives each difference what side a's declarations say of it: the names of an enum's values, the members of a struct
/// that differ, and the instance of a library cell.
void add_declarations(BisectReport& report, const Model& a);

} // namespace replay
