#pragma once

#include "replay/observer.hpp"
#include "state/image/cycle.hpp"

#include "runtime/backend_traits.hpp"
#include <filesystem>
#include <functional>
#include <vector>

namespace replay {

class Run;

struct RepairRequest {
    std::filesystem::path from;
    std::filesystem::path to;
    bool replace = false;
    std::string backend{automatic_backend};
    std::function<void(Run&)> prepare; ///< May give what is left of the run its model.
};

struct Repair {
    std::vector<std::string> faults; ///< The places in the old file.
    /// Cycles that were re-executed, and the checkpoints that this gave.
    struct Rebuilt {
        Cycle from;
        Cycle to;
        std::uint64_t checkpoints = 0;
    };
    std::vector<Rebuilt> rebuilt;
    std::vector<std::string> losses; ///< What the run held and the new file does not, and why.
    std::vector<std::string> doubts; ///< What may be lost, though nothing shows it.
    // Of the new file.
    Cycle first;
    Cycle last;
    std::uint64_t checkpoints = 0;
};

/// Writes what can be recovered of a run to a new file, and never changes the old one. A checkpoint that cannot be read
/// is re-executed from the one before, and must then have the digest that was recorded. Throws Error if nothing is
/// left.
Repair repair(const RepairRequest& request, Observer& observer);

} // namespace replay
