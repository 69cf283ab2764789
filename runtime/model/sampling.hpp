// The capability to read many signals in every cycle at an engine's speed, and to say where a value came from.
#pragma once

#include "runtime/model/model.hpp"

namespace replay {

/// A *sample* holds the values just before this edge of the first clock.
enum class Edge : std::uint8_t { rising, falling };

/// Turns the ring entries of an instrumented model into one row of bits for each cycle.
class Sampler {
public:
    virtual ~Sampler() = default;

    /// Its engines take the images that enter() gives, and the same live input and injections as the plain model's.
    virtual const Model& model() const = 0;
    virtual Images enter(ConstImage plain) const = 0;
    /// Reads the memories' entries into the row. It must follow each load of an image into the engine.
    virtual void load(ConstImage entered) = 0;
    /// Takes the entries of one lane in order. Returns whether the row now holds the sample of the entry's cycle.
    virtual bool take(const RingEntry& entry) = 0;

    std::vector<Word> row;
    /// The first bit of each signal. A value of up to a word lies within one, and a longer one starts on one.
    std::vector<std::size_t> places;
    /// The words from here on are the memories' entries, which change only when they are written.
    std::size_t net_words = 0;
    std::vector<std::uint32_t> written; ///< Gains the indices of the entries that change, for the user to clear.
};

/// Follows sampled signals back through the logic, to the nearest others that are sampled too.
class Tracer {
public:
    virtual ~Tracer() = default;

    /// Takes the images that start the sample's cycle and the one before. The latter is empty if there is none.
    virtual void stand(ConstImage earlier, ConstImage now) = 0;

    /// One of the sampled signals, in either of the two samples.
    struct Point {
        std::uint32_t index = 0;
        bool earlier = false;
    };
    /// What may have another value elsewhere than here.
    struct Doubts {
        std::function<Bits(Point)> sampled;
        bool unset = false;  ///< At cycle 0, state with no initial value that is not sampled.
        bool hidden = false; ///< All state that is not sampled.
    };
    struct Lead {
        std::optional<Point> sampled;
        std::string hidden; ///< Otherwise, the name of the state.
    };
    /// Something in doubt that can change any of these bits, given the values of all that is not in doubt.
    virtual std::optional<Lead> follow(Point point, const Bits& bits, const Doubts& doubts) = 0;

    /// How a signal gets its value.
    struct Driver {
        std::vector<SourceLine> sources; ///< Of the logic that is selected, that of the value first.
        std::string edge;                ///< For a register: "the rising edge of clk".
        bool between_samples = false;    ///< Whether it may take values that no sample shows.
        bool forced = false;             ///< Whether an asynchronous set or reset holds it.
        bool unset = false;              ///< Whether it has no initial value.
    };
    virtual Driver driver(Point point, const Bits& bits) = 0;
};

class Sampling {
public:
    virtual ~Sampling() = default;

    enum class Role : std::uint8_t { net, state, input, clock };
    struct Traits {
        Role role = Role::net;        ///< Other names for state, an input or a clock are nets.
        Role role_behind = Role::net; ///< The same under any name.
        /// Equal for two signals only if they always have one value.
        std::uint64_t identity = 0;
        bool is_first_clock = false; ///< Under any of its names.
        bool only_on_rise = false;   ///< State that nothing but the first clock's rising edge changes.
        bool is_internal = false;    ///< Whether it is in no source, so that no dump can have it.
    };
    /// For each signal of the model's Probe.
    virtual std::vector<Traits> traits() const = 0;
    virtual std::uint64_t period_ticks() const = 0;

    /// The row has each value as its widening makes it.
    virtual std::unique_ptr<Sampler> sampler(std::span<const SignalRef> refs, std::span<const Widening> widenings,
                                             Edge edge) const = 0;
    virtual std::unique_ptr<Tracer> tracer(std::span<const SignalRef> refs, Edge edge, LiveInput live) const = 0;
};

} // namespace replay
