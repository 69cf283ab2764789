#pragma once

#include "replay/record/recorder.hpp"
#include "runtime/host/host_link.hpp"

namespace replay {

/// Throws Error if the model has host code, and there are several.
void require_one_instance(const Model& model, std::uint32_t instances);

/// The host code of an ongoing run: it joins that to the engine, and logs what crosses.
class RunHostCode {
public:
    RunHostCode(const Model& model, const RunOptions& options, std::uint32_t instances, RunHost& host);

    bool is_live() const { return link_ != nullptr; }
    /// For the engine and the first images. Null unless it is live.
    HostLink* link() const { return link_.get(); }
    /// Brings the code to the end of what is logged already.
    void start(LiveInput logged);

    /// Gives the run's host those that it has not had early.
    void deliver(const RingEntries& entries);

    StreamTail inputs; ///< From a harness.
    /// Whether take_input() should not wait for the next checkpoint.
    bool holds_much() const;
    /// What the input log lacks.
    Log<LiveEntry> take_input(Cycle now);

private:
    const ModelInputs::Host& rings_;
    RunHost& host_;
    std::unique_ptr<HostLink> link_;
};

} // namespace replay
