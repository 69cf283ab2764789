// Finds the launch that made two runs of a program differ.
//
// Not every difference matters. A struct's padding, or the scratch of a library's reduction, differs between two equal
// runs and goes no further. So each launch that makes something differ from equal inputs is an *origin*, and what it
// wrote is *tainted*. A launch that reads a taint and then differs too *spreads* that origin. One that reads it and
// writes equal results *absorbs* it. The comparison goes on until a difference shows: a download differs, the programs
// part, or what has spread reaches a checkpoint. The answer is then the earliest origin that can have led there.
//
// Only probed launches tell their effects. A region that is found to differ with no origin to explain it has a *gap*
// for its origin: the launches since it was last seen equal.
#pragma once

#include "hosts/program/bisect/aligner.hpp"
#include "state/image/arrays.hpp"

#include <memory>
#include <set>

namespace replay::program {

struct CompareOptions {
    std::optional<Tolerance> tolerance;
    NumberType type;
    bool exhaustive = false;
    std::function<bool(const std::string& buffer)> takes; ///< Empty for all.
};

/// Launches whose code differs between the sides.
struct Rebuilt {
    std::set<std::string> kernels;
    std::uint64_t launches = 0;
    std::array<std::uint64_t, 2> last{}; ///< Counted from 0 on each side.

    bool is_complete = false; ///< Whether all launches of the origin's range were looked at.

    bool is_single() const { return is_complete && launches == 1; }
    bool empty() const { return launches == 0; }
    void add(const std::string& kernel, std::array<std::uint64_t, 2> launch) {
        kernels.insert(kernel);
        ++launches;
        last = launch;
    }
};

struct Origin {
    enum class Of : std::uint8_t { launch, call, gap };
    Of of{};
    std::optional<Step> a; ///< For a gap, the step at which it was found.
    std::optional<Step> b;
    /// The first launch, counted from 0 on each side, that is not known to be innocent.
    std::array<std::uint64_t, 2> from{};
    std::array<std::uint64_t, 2> to{}; ///< One after the last.
    std::string how_called;            ///< How the host's calls differ, in words. Empty if they do not.
    bool is_other_call = false;        ///< Whether they differ in more than their arguments.
    std::string struct_difference;     ///< The same for bytes that may be padding.
    Rebuilt rebuilt;                   ///< In its range.
    std::vector<std::string> buffers;  ///< That it has made differ.
    std::vector<ArrayDifference> arrays;
    /// An earlier origin that was still in memory, for a launch whose code and plain arguments are the same.
    std::shared_ptr<const Origin> suspect;

    bool is_only_moved = false; ///< See CallDifference. It explains why memory differs, and causes nothing.
    bool has_spread = false;
    bool has_leaked = false; ///< Whether a launch that was not probed may have read it.
    bool has_shown = false;
    std::set<std::string> absorbers;

    bool is_exact() const { return of != Of::gap && from[0] + 1 >= to[0]; }
};

struct Comparison {
    std::optional<Origin> origin;
    /// The first download that differs.
    std::optional<std::array<Step, 2>> download;
    std::vector<ArrayDifference> downloaded;
    std::set<std::string> harmless_kernels;
    std::vector<std::string> notes;
    std::array<std::uint64_t, 2> launches{};
    std::uint64_t probes = 0;
    std::uint64_t states = 0;
    std::uint64_t downloads = 0;
    std::uint64_t last_equal = 0;       ///< The most launches after which all memory was seen equal.
    std::optional<std::size_t> shorter; ///< The side that has ended while the other goes on.
    std::string left_over;              ///< That other's next call.
};

/// `host_reads_memory` is asked at the end, and says whether the host sees device memory without downloading it.
Comparison compare(std::array<Aligner::Side, 2> sides, const Names& a, const Names& b, const CompareOptions& options,
                   const std::function<bool()>& host_reads_memory);

/// How two results for one buffer differ, over the values that both hold.
std::optional<ArrayDifference> compare_values(const std::string& name, NumberType type, const Step::Written& a,
                                              const Step::Written& b, const std::optional<Tolerance>& tolerance);

} // namespace replay::program
