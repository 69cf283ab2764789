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
    std::uint32_t width = 0;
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
};

struct Names {
    std::vector<Slot> slots;
    std::optional<std::uint32_t> clock_code;
    std::string clock;  ///< The first clock's name in the model.
    std::string scopes; ///< In words.
    std::uint64_t signals = 0;
    Matching matching;
};

/// Each of `scopes` is "DUMP_SCOPE" for the top module, or "DUMP_SCOPE=INSTANCE". With none, it looks for the top
/// module. Throws Error if that is ambiguous, or if nothing matches but clocks.
Names match_names(const Model& model, const VcdReader& vcd, std::span<const std::string> scopes,
                  const NameFilter& filter);

} // namespace replay::dump
