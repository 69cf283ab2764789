#pragma once

#include "runtime/model/model.hpp"

#include <array>

namespace replay {

/// A signal, or an entry of a memory, with the values that two sides, a and b, give it.
struct Difference {
    std::string name;
    Bits a;
    Bits b;
    SourceLine source;   ///< In a's design.
    SourceLine source_b; ///< In b's.
    BitNumbering numbering;
    Bits unknown_b; ///< Where b is a dump: its bits that are x or z, which are 0 in `b`. Empty if there are none.
    Numeric numeric = Numeric::bits;
    // From a's declarations. See add_declarations().
    std::string name_a; ///< The enumerator that has the value, if one does.
    std::string name_b;
    std::vector<Difference> members; ///< Those of a struct that differ.
    SourceLine cell;                 ///< See Explainer::cell_instance().
    /// Both values in words, unless they are plain bits. If they have no bits that mean anything, `a` and `b` are
    /// empty.
    std::optional<std::array<std::string, 2>> texts;
    SourceLine assigned; ///< For a link of a cause: the statement of a thread that gave it its value.
};

/// The two values of something that is not plain bits, with the first of its parts that differ as its members.
void add_texts(Difference& difference, const std::array<const Probe*, 2>& probes,
               const std::array<ConstImage, 2>& images, const std::array<Selection, 2>& selected);

/// Why two sides differ after a cycle.
struct Cause {
    enum class Kind : std::uint8_t {
        logic,     ///< The designs compute the first link differently from equal inputs.
        operation, ///< Two backends do, for one design.
        input,     ///< The first link comes from outside the design.
        state,     ///< The first link differed before the cycle began.
        unseen,    ///< It depends on something that was not compared, which `detail` names.
        flip,      ///< An injection of one side flipped it.
    };
    Kind kind{};
    /// From the first net that differs, each link feeding the next, to the signal that was asked about.
    std::vector<Difference> chain;
    /// Where the first link is computed, which is rarely where it is declared.
    SourceLine source;
    SourceLine source_b;
    std::string detail;            ///< More about the first link, in words. It may be empty.
    std::string time;              ///< When the last link took its value: "365 ns".
    std::string edge;              ///< What made it do so: "the rising edge of clk". Empty if no clock did.
    bool is_statement = false;     ///< Whether the sources are of a thread's statement.
    bool threads_differed = false; ///< Whether that is a guess, as threads differed before the cycle began.
};

/// Bits that have the same name in a and in b. Two memories are matched whole, and their `entry` means nothing.
using TapPair = std::array<Tap, 2>;

/// What an Explainer looks into. Only the code that makes Explainers knows its members.
struct Explained;

/// The capability to say what a model's signals have to do with each other.
class Explainer {
public:
    virtual ~Explainer() = default;

    /// For the calls that take a second model.
    virtual Explained subject() const = 0;

    /// The clock that counts the cycles, and the time at which one starts.
    virtual std::string clock() const = 0;
    virtual std::string time_of(Cycle cycle) const = 0;
    /// The clocks that have several periods in a cycle.
    virtual std::vector<std::string> faster_clocks() const = 0;

    /// What a signal of the model's Probe is wired to, with no logic between.
    struct Wiring {
        Bits tied;                           ///< Its bits that are constant or undriven.
        std::vector<std::uint32_t> elements; ///< Indices into the layout.
    };
    virtual Wiring wiring(std::uint32_t signal) const = 0;

    /// For a signal of the model's Probe within a library cell, which is a module round a single flop or latch: where
    /// the design instantiates that cell. Empty for any other.
    virtual SourceLine cell_instance(std::uint32_t signal) const = 0;

    /// How the other model differs from this one, which is a, apart from its logic and the names of its state.
    virtual std::vector<std::string> differences_from(const Explainer& b) const = 0;
    /// Whether entries of this ring that are alike in the history's digest read alike, in both models.
    virtual bool digest_tells_text(const std::string& ring, const Explainer& b) const = 0;

    /// A thread of a testbench that waits elsewhere on the other side, or has other automatic variables there.
    virtual std::optional<Difference> thread_difference(ConstImage of_a, const Explainer& b, ConstImage of_b) const = 0;

    /// One side as a cycle starts.
    struct Start {
        ConstImage image;
        LiveInput live;
        std::optional<Init> time_zero; ///< If set, what is meant is not the cycle but the making of this first image.
    };
    /// What comes to differ in that cycle.
    struct Effect {
        enum class Kind : std::uint8_t { state, output, ring, ending, outputs_digest, threads };
        Kind kind{};
        Difference difference; ///< A ring has only a name, and the last three kinds have nothing.
        /// For state or an output: one bit that differs, as an index into the matches and a position in that one.
        std::uint32_t match = 0;
        std::uint64_t entry = 0;
        std::uint32_t bit = 0;
    };
    /// Follows effects back through the cycle, and gives the most telling of their causes. Nothing if the two models,
    /// run exactly, show none of them.
    virtual std::optional<Cause> explain(const Start& start_a, const Explainer& b, const Start& start_b,
                                         std::span<const TapPair> matches, std::span<const Effect> effects) const = 0;
    /// Finds the operation behind an effect that two engines of this model have from one image. Nothing if neither
    /// repeats its fault in a build that shows every net.
    virtual std::optional<Cause> explain(const Start& start, const std::array<EngineOptions, 2>& engines,
                                         std::span<const TapPair> matches, const Effect& effect) const = 0;
};

} // namespace replay
