#pragma once

#include "design/netlist/netlist.hpp"
#include "hosts/include/verilator/replay_verilator.h"
#include "replay/record/recorder.hpp"
#include "replay/run/ring_warnings.hpp"

#include <deque>

namespace replay::verilator {

/// Shows what a design prints as Verilator would, through the harness's own standard output.
class Printer final : public RunHost {
public:
    Printer(const ReplayDesign& design, const ReplayHarness& harness) : design_(design), harness_(harness) {}

    /// It has had an entry early that is not for printing.
    std::function<void()> on_other_entry;

    void prepare(const Model& model) override;
    void receive(const RingEntries& entries) override;
    void receive_early(const RingEntries& entries) override;
    void warn(const std::string& line) override;
    void error_output(std::string_view bytes) override;
    bool wants_stop() const override;

    /// Of an instance that no longer runs.
    void add_ending(Status status, const EndReport& report);
    void add_failure(std::string text) { events_.push_back({REPLAY_FATAL, "", 0, std::move(text)}); }
    bool has_seen_finish() const { return has_seen_finish_; }
    /// Tells the harness of all that waits. It may exit or throw there, so no part of the run may be under way.
    void report();

private:
    struct Event {
        ReplayEvent kind{};
        std::string file;
        int line = 0;
        std::string text;
        std::string printed; ///< After it.
    };

    void print(std::string_view text);
    bool take_task(const RingEntry& entry);
    std::string given_name(const std::string& file) const;
    std::string heading(std::string_view kind, const SourceLine& place) const;

    const ReplayDesign& design_;
    const ReplayHarness& harness_;
    const Model* model_ = nullptr;
    const Netlist* netlist_ = nullptr;
    std::optional<RingWarnings> warnings_;
    std::deque<Event> events_;
    bool is_in_task_ = false; ///< Whose text goes on in the next entry.
    bool has_seen_finish_ = false;
    bool has_seen_error_ = false;
};

} // namespace replay::verilator
