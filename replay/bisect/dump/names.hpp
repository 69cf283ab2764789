// Finds a model's signals among the variables of a dump.
#pragma once

#include "replay/bisect/report.hpp"
#include "runtime/model/sampling.hpp"
#include "support/text/vcd_reader.hpp"

namespace replay::dump {

/// Bits of a signal that one code of the dump gives.
struct Feed {
    std::uint32_t code = 0;
    std::uint32_t offset = 0;
    std::uint32_t width = 0; ///< In the dump.
    Widening widening;       ///< If the dump has the signal in another width.
    auto operator<=>(const Feed&) const = default;
};

/// One value to compare: a signal, with any others that are the same wire on both sides, or a memory's entry.
struct Slot {
    SignalRef ref;
    std::uint32_t width = 0;
    std::vector<Feed> feeds;
    Sampling::Traits traits;
    bool is_entry = false;
    std::vector<std::uint32_t> outputs; ///< The top-level outputs among its names.
    Widening widening;                  ///< Of the model's value, which `width` includes.

    std::uint32_t own_width() const { return width - widening.added(); }
    /// Of the slot's bits, those that the model's signal has.
    Bits own(const Bits& all) const { return all.slice(widening.below, own_width()); }
};

struct Names {
    std::vector<Slot> slots;
    std::optional<std::uint32_t> clock_code;
    std::string clock;  ///< The first clock's name in the model.
    std::string scopes; ///< In words.
    std::uint64_t signals = 0;
    Matching matching;
    std::vector<std::string> lacking; ///< Outputs that the dump lacks, wholly or in part.
    std::vector<std::string> misfits; ///< Outputs and state that it has in parts which do not fit them.
};

/// Each of `scopes` is "DUMP_SCOPE" for the top module, or "DUMP_SCOPE=INSTANCE". With none, it looks for the top
/// module. Throws Error if that is ambiguous, or if nothing matches but clocks.
Names match_names(const Model& model, const VcdReader& vcd, std::span<const std::string> scopes,
                  const NameFilter& filter);

} // namespace replay::dump
