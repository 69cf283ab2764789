// When a run takes checkpoints beside those of its interval, so that a kill loses little.
//
// One is due after a few seconds, or after a small multiple of the time that a checkpoint takes if that is longer. Its
// size has no say in that, so the extra checkpoints of a large sweep could fill a disk within hours. Only a trickle of
// them is therefore kept for good. The others are *provisional*: once they take as much room as the rest of the file,
// it is written again without them. That copies no more than they had added, so it at most doubles their cost.
#pragma once

#include "state/write/run_writer.hpp"

namespace replay {

/// Times are those of a steady clock, from any start.
class ExtraCheckpoints {
public:
    using Seconds = std::chrono::duration<double>;

    /// So that extra checkpoints take a twentieth of the time at most.
    static constexpr double cost_multiple = 20;

    /// 3 seconds, or what REPLAY_UNSAVED_SECONDS says. Throws Error if that is no number.
    static Seconds usual_unsaved_time();

    struct Limits {
        Seconds unsaved_time = usual_unsaved_time(); ///< The least time from any checkpoint to an extra one.
        double kept_bytes_per_second = 1 << 20;
        double provisional_bytes = 256 << 20; ///< Fewer are not worth writing a file again.
    };
    ExtraCheckpoints(Limits limits, Seconds now) : limits_(limits), saved_(now), kept_(now) {}

    bool may_be_due(Seconds now) const { return now - saved_ >= limits_.unsaved_time; }
    /// `last` is the cost of the checkpoint before, with the time for which it held up the simulation.
    bool is_due(Seconds now, const CheckpointCost& last) const;

    void note_regular(Seconds now) { saved_ = kept_ = now; }
    /// Its size is not known yet, and is taken to be that of the one before.
    void note_extra(Seconds now, Cycle cycle, const CheckpointCost& last);

    bool has_provisional() const { return may_be_provisional_ && !provisional_.empty(); }
    /// The provisional checkpoints if it is time to drop them from a file of this size, and otherwise none.
    std::vector<Cycle> take_superseded(std::uint64_t file_size);
    /// The file cannot be written again, so only those that are kept for good are due from now on.
    void forbid_provisional() { may_be_provisional_ = false; }

private:
    bool is_kept(Seconds now, double bytes) const {
        return (now - kept_).count() * limits_.kept_bytes_per_second > bytes;
    }

    Limits limits_;
    Seconds saved_;
    Seconds kept_; ///< When the last checkpoint came that stays.
    std::vector<Cycle> provisional_;
    double provisional_bytes_ = 0;
    bool may_be_provisional_ = true;
};

} // namespace replay
