#pragma once

#include "replay/bisect/report.hpp"
#include "replay/bisect/resized.hpp"
#include "replay/run/run.hpp"
#include "state/image/entry_ranges.hpp"

#include <functional>

namespace replay {

/// A ring that is compared.
struct RingPair {
    /// The number of an implicit ring in a model that lacks it, where it counts as empty.
    static constexpr std::uint32_t absent = UINT32_MAX;

    std::string name;
    std::array<std::uint32_t, 2> numbers{}; ///< In each side's layout.
    bool digest_tells_text = true;          ///< Whether equal digests mean equal text.

    std::uint64_t count(int side, ConstImage image) const {
        return numbers.at(side) == absent ? 0 : read64(image, image_word::ring_count(numbers.at(side)));
    }
};

/// What two runs have in common, by name: state, outputs and rings. A register of one may be a net of the other, and
/// a vector or a memory of one may be in pieces in the other, as "pc[3]" or "mem[12]". Side 0 is a, and side 1 is b.
class Pairing {
public:
    /// Throws Error for a glob of `filter.only` that selects nothing.
    Pairing(const Run& a, const Run& b, const NameFilter& filter, std::optional<Tolerance> tolerance = {});

    const Run& run(int side) const { return *runs_.at(side); }
    const Matching& matching() const { return matching_; }
    const NameFilter& filter() const { return filter_; }
    const std::optional<Tolerance>& tolerance() const { return tolerance_; }
    /// Globs of `filter.ignore` that left nothing out.
    std::vector<std::string> idle_globs() const;
    /// Whether any state was matched but for clocks, inputs and what the tool adds.
    bool has_design_state() const { return has_design_state_; }

    /// What the filter takes, and is not compared, or not wholly.
    struct Unmatched {
        std::vector<std::string> outputs;
        std::vector<RingPair> rings;
        std::vector<std::string> state;   ///< That only one side has.
        std::vector<std::string> misfits; ///< State that both have, in forms that cannot be compared.
        std::vector<std::string> bits;    ///< State that is compared in part.
    };
    const Unmatched& unmatched() const { return unmatched_; }

    bool same_logic() const { return same_logic_; }
    /// Whether equal digests of a checkpoint's state mean equal state, and whether all of that is compared.
    bool same_layout() const { return same_layout_; }
    bool takes_all_state() const { return same_layout_ && takes_all_state_ && !tolerance_; }
    /// Sparse memories that have been made equal on different fills still differ in their digests.
    bool digests_tell_state() const { return takes_all_state() && run(0).layout().sparse().empty(); }
    /// The same for the outputs' digest of an engine with no taps.
    bool same_outputs() const { return same_outputs_; }
    bool takes_all_outputs() const { return same_outputs_ && takes_all_outputs_; }
    /// Whether there is anything for that digest to take from engines that observe(), and from those that track().
    bool has_outputs() const { return takes_all_outputs() || !outputs_.empty(); }
    bool has_state() const { return state_.size() > undigested_; }
    /// Whether some state is compared only in images: a resized memory that is too large to digest entry by entry, or
    /// what threads keep in memories and behind handles.
    bool has_undigested_state() const { return undigested_ > 0; }
    std::span<const RingPair> rings() const { return rings_; }

    /// Each makes the engines of both sides digest the same bits in every cycle: the matched state, or outputs.
    void track(int side, EngineOptions& options) const;
    void observe(int side, EngineOptions& options) const;

    /// Also true if one instance has ended and the other has not ended alike.
    bool state_differs(ConstImage a, ConstImage b) const;
    /// For images of engines that observe(), whose histories were equal when they were loaded. It sees
    /// the rings only if both sides have the same logic.
    bool history_differs(ConstImage a, ConstImage b) const;

    using Effects = std::vector<Explainer::Effect>;
    /// `effects` gets the first few.
    StateDifferences state_differences(ConstImage a, ConstImage b, Effects* effects = nullptr) const;
    /// Of the matched state that is arrays of numbers. With `exactly`, the tolerance does not count.
    std::vector<ArrayDifference> array_differences(ConstImage a, ConstImage b, bool exactly) const;
    /// As the images stand, or with `takes_inputs` once the inputs of their next cycle have changed.
    Effects output_differences(ConstImage a, ConstImage b, bool takes_inputs) const;
    /// Of all named signals, state or not, whatever the filter says.
    std::span<const TapPair> matches() const { return matches_; }

private:
    struct Part {
        std::uint32_t match = 0;
        std::uint32_t offset = 0;   ///< In the match.
        std::uint32_t position = 0; ///< In the item.
        std::uint32_t width = 0;
    };
    /// A register, memory or output. Unless both sides store it alike, it is put together from parts, and each entry of
    /// a memory is an item.
    struct Item {
        const Element* whole = nullptr;
        std::uint64_t entry = 0;
        std::array<SourceLine, 2> sources;
        std::array<const Element*, 2> stored{};
        std::optional<std::uint32_t> match; ///< If it is stored or resized.
        std::vector<bool> skipped;          ///< If it is stored: the entries that are filtered out, if any are.
        bool filters_entries = false;       ///< In place of that, for a sparse memory: the filter is asked for each.
        std::vector<Part> parts;
        std::vector<Part> tied;             ///< The parts that one side has as constants.
        std::optional<ResizedPair> resized; ///< In place of parts. `entry` is then its first.
    };
    class Matcher;

    Tap tap_of(int side, const Part& part) const;
    std::vector<Tap> taps_of(int side, std::span<const Item> items) const;
    std::vector<Bits> read(int side, std::span<const Item> items, ConstImage image, bool takes_inputs) const;
    /// Until `visit` returns false. An effect's match is not set for a model with no probe.
    using Visit = std::function<bool(const std::function<Explainer::Effect()>& describe)>;
    void for_each_difference(std::span<const Item> items, std::array<ConstImage, 2> images, bool takes_inputs,
                             const Visit& visit) const;
    bool for_each_contents(const Item& item, std::array<ConstImage, 2> images, bool share_contents,
                           const Visit& visit) const;
    void add_texts(Difference& difference, const Item& item, std::array<ConstImage, 2> images) const;
    bool skips(const Item& item, std::uint64_t entry) const;
    static EntryRanges ranges_of(const Item& item, std::array<ConstImage, 2> images);
    bool for_each_number(const Item& item, std::array<ConstImage, 2> images, const Visit& visit) const;
    bool for_each_resized_entry(const Item& item, std::array<ConstImage, 2> images, const Visit& visit) const;
    static Explainer::Effect resized_effect(const Item& item, std::uint64_t index, const std::array<Bits, 2>& values);

    std::array<const Run*, 2> runs_;
    NameFilter filter_;
    std::optional<Tolerance> tolerance_;
    std::vector<bool> glob_used_; ///< Those of `only`, and then those of `ignore`.
    Matching matching_;
    std::vector<TapPair> matches_;
    std::vector<Item> state_;
    std::vector<Item> outputs_;
    std::vector<RingPair> rings_;
    Unmatched unmatched_;
    std::size_t undigested_ = 0;
    bool same_logic_;
    bool same_layout_;
    bool same_outputs_ = true;
    bool takes_all_state_ = true;
    bool takes_all_outputs_ = true;
    bool has_design_state_ = false;
};

} // namespace replay
