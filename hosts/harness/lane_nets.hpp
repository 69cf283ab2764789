#pragma once

#include "hosts/harness/harness_run.hpp"
#include "runtime/interp/evaluator.hpp"

namespace replay {

/// The values of some nets of a harness's run, which generated code keeps only where they are registers. Between two
/// looks, it works out again only what follows from the state that has changed.
class LaneNets {
public:
    /// The design has the layout of the run's, and must outlive this.
    explicit LaneNets(const PlacedDesign& design);

    void add(NetId net);
    /// It has the values of those nets, until the run goes on.
    interp::Evaluator& look(HarnessRun& run);
    interp::Evaluator& evaluator() { return nets_; }

private:
    /// A word of a register or of a small memory, as it was at the last look.
    struct Seen {
        std::uint32_t offset = 0;
        Word value = 0;
        std::uint32_t index = 0;
        bool is_memory = false;
    };
    void watch(const Element& element, std::uint32_t index, bool is_memory);

    const PlacedDesign& design_;
    interp::Evaluator nets_;
    std::vector<bool> is_needed_;
    std::set<const Element*> watched_;
    std::vector<Seen> seen_;
    std::vector<std::uint32_t> large_memories_; ///< They are taken to change all the time.
    bool reads_cycle_ = false;
    const Word* image_ = nullptr;
};

} // namespace replay
