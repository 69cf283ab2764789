// The signals within a design that its harness reads and writes as plain memory.
//
// The harness has a copy of each. Before an evaluation that is compared with what it held last, and what differs is
// assigned. Afterwards it is filled again. A large array would make that slow, so it goes *cold* after two
// evaluations: its pages are closed, and one is filled when an access faults. The system's calls do not fault but
// fail, so all pages are opened whenever the harness names the array.
#pragma once

#include "hosts/harness/guarded_pages.hpp"
#include "hosts/harness/lane_nets.hpp"
#include "hosts/harness/variables.hpp"
#include "hosts/include/verilator/replay_verilator.h"

namespace replay {

class ExposedSignals {
public:
    /// Both must outlive this.
    ExposedSignals(const PlacedDesign& design, Observer& observer);
    ~ExposedSignals();
    ExposedSignals(const ExposedSignals&) = delete;
    ExposedSignals& operator=(const ExposedSignals&) = delete;

    /// Throws Error unless the design has a variable of that name and size.
    ReplaySignal& add(std::string_view name, std::size_t bytes, bool may_cool);
    void touch(ReplaySignal& signal);

    /// What the harness has changed since the last refill().
    std::vector<Assignment> take_writes();
    /// The run must outlive this.
    void refill(HarnessRun& run);

private:
    struct Copy;
    struct Range {
        std::size_t start = 0;
        std::size_t end = 0;
    };

    void warm(Copy& copy, const Range& range);
    void fill(Copy& copy, const Range& range);
    void fill_from_memory(Copy& copy, const Range& range);
    void add_writes(Copy& copy, std::uint64_t first, std::uint64_t end, std::vector<Assignment>& writes);

    const PlacedDesign& design_;
    Observer& observer_;
    SignalTable table_;
    LaneNets nets_;
    HarnessRun* run_ = nullptr;
    std::map<std::string, std::unique_ptr<Copy>, std::less<>> copies_;
    std::vector<Copy*> warm_;
};

} // namespace replay
