#pragma once

#include "replay/bisect/dump/samples.hpp"

#include <array>
#include <set>

namespace replay::dump {

/// What stays the same while alignments are tried.
struct Job {
    const Run& run;
    std::filesystem::path file;
    Names names;
    Timing timing;
    std::uint64_t instance = 0;
    Cycle last;           ///< The last cycle to compare.
    Cycle wanted = never; ///< The same, had the run not ended.
    std::string backend;
    Observer& observer;

    std::vector<SignalRef> refs() const;
    std::unique_ptr<Sampler> sampler(Edge edge) const;
    std::string name(std::uint32_t slot) const;
};

/// Walks a run and a dump side by side under one alignment, and keeps the last few samples of the nets.
class Pairing {
public:
    static constexpr std::size_t kept = 17;

    Pairing(const Job& job, Alignment alignment);

    /// Moves to the next sample that both have. Returns false if there is none.
    bool step();

    /// The cycle that the sample was taken in, and the one whose state it shows.
    Cycle sampled() const { return sampled_; }
    Cycle cycle() const { return sampled_ + (edge_ == Edge::falling ? 1 : 0); }
    Cycle first_cycle() const { return first_; }
    std::uint64_t samples() const { return samples_; }
    /// How many of the cycles just before this one are kept.
    std::size_t depth() const { return depth_; }
    /// Whether the sample is beyond the end of either side, and so shows only what the rising edge before has set.
    bool is_partial() const { return is_partial_; }
    /// Whether step() has stopped because of the run: at the last cycle wanted, or because the instance has ended.
    bool is_complete() const { return complete_; }
    bool run_ended() const { return run_ended_; }
    /// Once step() has stopped: reads on, and says whether the dump has the rising edge of this cycle.
    bool dump_reaches(Cycle cycle);
    const DumpSamples& dump() const { return dump_; }

    enum class Among : std::uint8_t { all, state, outputs };
    /// Of the slots that are not set aside.
    bool differs(Among among) const;
    std::vector<std::uint32_t> differing(Among among) const;
    /// Leaves a slot out for as long as neither side changes it, and not beyond `until`.
    void set_aside(std::uint32_t slot, Cycle until);
    bool is_aside(std::uint32_t slot, bool earlier) const;

    struct Values {
        Bits ours;
        Bits theirs;
        Bits unknown;
        Bits differing() const;
    };
    /// `age` cycles ago, up to depth(). An entry of a memory has only its present values.
    Values values(std::uint32_t slot, std::size_t age = 0) const;
    bool was_ever_known(std::uint32_t slot) const;
    /// For a slot that is all x or z now: since when. Nothing for an entry of a memory.
    std::optional<Cycle> unknown_from(std::uint32_t slot) const;

private:
    struct Rows {
        std::vector<Word> ours;
        std::vector<Word> theirs;
        std::vector<Word> known;
    };
    struct Aside {
        std::vector<Word> words; ///< Of both sides.
        Cycle from;
        Cycle last;
        Cycle until;
    };

    /// Calls `visit(word, mask)` for each word of the row that the slot has bits in.
    template <typename Visit>
    void for_words(std::uint32_t slot, const Visit& visit) const;
    bool is_among(std::uint32_t slot, Among among) const;
    bool slot_differs(std::uint32_t slot) const;
    void watch(std::uint32_t slot, bool wanted);
    void keep_sample();
    void review_asides();

    const Job& job_;
    const std::vector<Slot>& slots_;
    Edge edge_;
    std::unique_ptr<Sampler> sampler_;
    RunSamples ours_;
    DumpSamples dump_;

    Cycle first_;
    Cycle sampled_;
    std::uint64_t samples_ = 0;
    std::size_t depth_ = 0;
    bool is_partial_ = false;
    bool complete_ = false;
    bool run_ended_ = false;

    std::array<Rows, kept> history_;
    std::array<std::vector<Word>, 3> masks_; ///< By Among, over the nets' words.
    std::vector<Word> ever_known_;
    std::vector<Cycle> lost_at_; ///< For each bit of the nets, when it last became x or z.
    std::set<std::uint32_t> differing_entries_;
    std::unordered_map<std::uint32_t, Aside> asides_;
    std::vector<std::uint32_t> now_aside_;
};

} // namespace replay::dump
