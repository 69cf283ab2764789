// What a comparison of two sides, a and b, has found. Side a is always a recording.
#pragma once

#include "replay/bisect/launches.hpp"
#include "runtime/model/explainer.hpp"

namespace replay {

struct Window {
    Cycle from;
    Cycle to;
    std::uint64_t first_instance = 0;
    std::uint32_t instances = 1;
};

/// The bits in which the two values differ, numbered as in the source: "3", or "15:12,3".
std::string differing_bits(const Difference& difference);

struct StateDifferences {
    static constexpr std::size_t most_listed = 10'000;
    std::vector<Difference> listed; ///< The first ones, by name and address.
    std::uint64_t count = 0;
    bool has_uncounted = false; ///< Whether entries that neither side has written may differ too.
    Status status_a{};
    Status status_b{};
};

/// The first entry of a ring that differs.
struct RingDifference {
    struct Entry {
        Cycle cycle;
        std::string text; ///< As `log` prints it, so any bytes.
    };
    std::string ring;
    std::optional<Entry> a; ///< Nothing if that side has no such entry.
    std::optional<Entry> b;
};

/// How far what was not found can be trusted to be absent.
enum class Guarantee : std::uint8_t {
    /// No state differs in any cycle from `interval_from` up to the divergence. Before that, only checkpoints were
    /// compared.
    first_in_interval,
    /// State is equal in the cycle before the divergence, but a difference earlier in the interval may have healed.
    edge,
    /// The divergence is only the end of the first interval that differs: no re-execution here shows where it began.
    interval,
    /// With no divergence: outputs and rings agree in every cycle, and state at the checkpoints.
    checkpoints,
    /// All that was matched was compared in every cycle, up to the divergence if there is one.
    every_cycle,
    /// Only the entries of rings were compared, without their cycles.
    ring_content,
    /// Side b is a dump. The signals that it has were compared in every cycle that it has.
    dump,
};

/// The first cycle after a divergence at which the state of its instance is found equal again.
struct Healing {
    std::optional<Cycle> cycle;
    Cycle looked_to;
    bool equal_at_end = false; ///< At `looked_to`.
};

/// How the regions of a model with its own kernels differ at one cycle.
struct ErrorSample {
    Cycle cycle;
    std::vector<ArrayDifference> arrays;
};

struct Divergence {
    Cycle interval_from;
    Cycle cycle; ///< The first whose state differs; if none does, the first whose outputs or rings differ.
    std::uint64_t instance = 0;
    StateDifferences state;
    std::optional<Cycle> last_equal; ///< Nothing if the sides differ from the start.
    std::string time;                ///< Of `cycle`: "370 ns". Empty if the model has no time.
    std::string time_b;              ///< Where b is a dump, the place in it: "just before #375".
    std::optional<Cause> cause;
    std::optional<Healing> healing;
    /// The instance's images at `cycle`, each of its own side's layout. Either is empty if the side has none here.
    OwnedImage image_a;
    OwnedImage image_b;
    // For a model with its own kernels.
    std::vector<ArrayDifference> arrays; ///< What `state` has, summed up.
    std::optional<LaunchCause> launch;
    std::vector<ErrorSample> growth; ///< Only the last has maps. See BisectOptions::follows_error.
};

/// The first cycle whose outputs or rings differ, or in which only one side ends.
struct Observable {
    Cycle cycle;
    std::uint64_t instance = 0;
    std::vector<Difference> outputs;
    std::vector<RingDifference> rings;
    Status status_a{}; ///< After that cycle.
    Status status_b{};
    std::string time;
    std::optional<Cause> cause; ///< Only if it says more than the divergence's.
};

/// Which names were compared. Those of outputs, rings and state are listed together.
struct Matching {
    std::uint64_t state = 0; ///< Registers and whole memories.
    std::uint64_t outputs = 0;
    std::uint64_t rings = 0;
    std::vector<std::string> only_a;
    std::vector<std::string> only_b;
    struct Resized {
        std::string name;
        std::string a; ///< "8 bits", "16 entries of 8 bits from address 0".
        std::string b;
    };
    std::vector<Resized> resized;
    std::vector<std::string> ignored; ///< Left out by the NameFilter.
    std::vector<std::string> tied;    ///< Compared without the bits that one side lacks or has as constants.
};

/// A side that could not be re-executed as it was recorded.
struct Obstacle {
    enum class Kind : std::uint8_t {
        elsewhere,        ///< Its backend, device or build is not here.
        not_reproducible, ///< It disagrees with itself.
    };
    Kind kind{};
    char side = 'a';
    std::string run;                  ///< The file.
    std::string engine;               ///< Backend, device and build, in words.
    Cycle from;                       ///< The checkpoint that starts the interval.
    bool backends_may_differ = false; ///< See ModelTraits.
};

struct BisectReport {
    std::string a; ///< What each side is, in words.
    std::string b;
    std::vector<std::string> setup; ///< How the two were set up differently.
    Window compared;
    std::string extent; ///< If much was not compared, the words that must follow "no divergence".
    std::string doubt;  ///< If too little was compared to call side b good, or a divergence its fault: why.
    std::string clock;  ///< That counts the cycles.
    Matching matching;
    std::vector<std::string> notes; ///< Other limits of what was compared, as sentences.
    std::uint64_t points = 0; ///< Cycles at which all state and history were compared, up to the first that differs.
    Guarantee guarantee = Guarantee::checkpoints;
    std::optional<Divergence> divergence;
    std::optional<Observable> observable;
    Cycle observed_to; ///< With no `observable`: how far outputs and rings are known to agree.
    /// State with no initial value. Giving a all of b's values here causes the observable difference, and giving it
    /// all but any one does not.
    std::vector<Difference> uninitialised;
    std::optional<Obstacle> obstacle;
    std::optional<Tolerance> tolerance; ///< If there is one, state "differs" only beyond it.
    /// A GPU program is compared call by call, and says in its own words what that has covered.
    struct ProgramScope {
        std::string compared;
        std::string guarantee;
    };
    std::optional<ProgramScope> program;

    /// Nothing was found, and that does not mean that the sides agree.
    bool is_inconclusive() const { return !divergence && !doubt.empty(); }
    /// Adds to `doubt`, if there are any names. `what` is singular: "the output".
    void doubt_names(std::string_view what, const std::vector<std::string>& names, std::string_view why);
};

/// The first few, and how many more there are.
std::string some_of(const std::vector<std::string>& names);

/// Adds a note if the model has clocks so fast that one sample in a cycle misses some of their values.
void note_faster_clocks(const Model& model, BisectReport& report);

/// What --only and --ignore select: globs over the names of state, outputs and rings.
struct NameFilter {
    std::vector<std::string> only; ///< Empty for all.
    std::vector<std::string> ignore;

    bool empty() const { return only.empty() && ignore.empty(); }
    /// For an entry of a memory, `whole` is the memory's name, by which a glob matches it too.
    bool takes(const std::string& name, const std::string& whole = {}) const;
};

} // namespace replay
