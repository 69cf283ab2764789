#pragma once

#include "design/process/link/contents.hpp"
#include "design/process/link/drivers.hpp"
#include "design/process/link/linked.hpp"

#include <filesystem>

namespace replay::process {

/// Finds a memory file that a statement in the source file `from` names. Gives an empty path if there is none.
/// Unless it `will_read` the file, the result does not depend on which it finds.
using FindFile = std::function<std::filesystem::path(const std::string& name, const std::string& from, bool will_read)>;

/// What an initial block has printed.
struct EarlyEffect {
    std::uint32_t instance = 0;
    std::uint32_t message = 0;
    Origin origin;
    std::vector<Bits> values;
};

struct TimeZeroResult {
    std::vector<EarlyEffect> effects;
    std::vector<LateLoad> late_loads;
    std::vector<Thread> declined; ///< Only the machine can run these. If there are any, the rest is void.
};

/// Runs the initializers of declarations, then the initial blocks in source order, then their nonblocking assignments,
/// as far as those are not the machine's. A net that they read has the value that its drivers give it at that moment.
TimeZeroResult run_time_zero(const Hierarchy& hierarchy, const Drivers& drivers, const FindFile& find_file,
                             Contents& contents, Diagnostics& diagnostics);

} // namespace replay::process
