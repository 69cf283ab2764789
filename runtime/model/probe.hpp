#pragma once

#include "state/image/image.hpp"
#include "state/image/ring_entries.hpp"
#include "state/image/signals.hpp"

#include "state/file/catalog.hpp"
#include <functional>

namespace replay {

class Watch;

/// The capability to read any named signal, stored or not.
class Probe {
public:
    virtual ~Probe() = default;
    /// In the order of their names. Their offsets mean nothing.
    virtual const std::vector<Element>& signals() const = 0;
    /// Indices of the signals that the outputs' digest covers.
    virtual std::vector<std::uint32_t> outputs() const = 0;
    virtual std::string top() const = 0;
    virtual std::uint64_t tick_femtoseconds() const = 0;

    /// The bit at which an image has the value, if it is there in one piece.
    virtual std::optional<std::uint64_t> stored_at(const SignalRef& /*ref*/) const { return std::nullopt; }

    /// The same for all the names of one value, such as a net's on both sides of a port.
    virtual std::uint64_t identity_of(std::uint32_t signal) const { return signal; }

    /// For each input ring, the live entries of the run.
    virtual std::vector<Bits> read(ConstImage image, LiveInput live, std::span<const SignalRef> refs) const = 0;
    /// The same for many images, at the cost of a copy for a signal that is stored. `row` gets each image's values end
    /// to end, each in whole words.
    using Row = std::function<void(ConstImage image, std::span<const Word> values)>;
    virtual void read_each(const Images& images, LiveInput live, std::span<const SignalRef> refs,
                           const Row& row) const = 0;

    /// Hears of each part of a value, after those within it. The path is as in "[3].address" or ".size()".
    using Part = std::function<void(const std::string& path, const std::string& text, bool is_leaf)>;
    /// The selected bits as `%p` prints them, with strings and containers from the image. Empty if the type is plain.
    virtual std::string text(ConstImage /*image*/, const Selection& /*selected*/, const Bits& /*value*/,
                             const Part& /*part*/ = {}) const {
        return {};
    }
    /// True only if equal handles have equal contents in two images of this model.
    virtual bool share_contents(ConstImage /*a*/, ConstImage /*b*/) const { return false; }
    /// What a waveform shows for a handle: a string's letters, the last the least significant, or a container's size.
    virtual Bits drawn(ConstImage /*image*/, DataType::Kind /*kind*/, const Bits& handle) const { return handle; }

    /// Advances the image to `stop` at the interpreter's speed. `sample` gets the settled values at the start and after
    /// every change of inputs or clocks; when a time comes twice, the later values stand. It is told which may be new.
    using Sample =
        std::function<void(std::uint64_t ticks, std::span<const Bits> values, std::span<const std::uint32_t> changed)>;
    virtual void trace(Image image, LiveInput live, Cycle stop, std::span<const SignalRef> refs,
                       const Sample& sample) const = 0;

    /// Throws Error if the expression is not valid.
    virtual std::unique_ptr<Watch> watch(std::string_view expression) const = 0;
};

class Model;

/// The capability to watch an expression over a model's signals, at the points between cycles that Probe::read() sees.
class Watch {
public:
    virtual ~Watch() = default;
    /// It takes the same images, but keeps up only the state that the expression depends on, and no emit ends a lane in
    /// it. Its engines' only entries say whether the expression holds at their cycle, in one word. There is one for the
    /// cycle at which a lane starts a batch, and at least one for each change.
    virtual const Model& model() const = 0;
    /// Whether it holds in each image as it stands.
    virtual std::vector<bool> holds(const Images& images, LiveInput live) const = 0;

    /// Over how many earlier cycles the expression looks. If there are any, the model's images have more words than the
    /// design's, which start as zeros. What it tells is then right once a lane has run for that many cycles.
    virtual std::uint32_t looks_back() const = 0;
    /// Makes the model's images remember their present values for the next cycle, whatever is set before that.
    virtual void remember(Images& images, LiveInput live) const = 0;
};

} // namespace replay
