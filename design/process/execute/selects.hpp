// Reading and writing through selects, whose indices may be signals.
#pragma once

#include "design/process/execute/values.hpp"

#include <functional>

namespace replay::process {

/// A Step whose index has been evaluated. A constant one has gone into the bias.
struct Select {
    Step step;
    Term index;
};

/// One of the writes that an assignment comes to. With a `mask`, it is of those bits alone, and the others are 0.
struct PartWrite {
    std::uint64_t offset = 0;
    Value value;
    Term enable;
    Term mask;
};

class Selects {
public:
    using Path = std::span<const Select>;
    using Source = std::function<Value(std::uint64_t offset, std::uint32_t width)>;
    struct Sink {
        std::function<void(const PartWrite&)> write;
        /// Whether these bits may be written with a mask.
        std::function<bool(std::uint64_t offset, std::uint32_t width)> takes_mask;
    };

    explicit Selects(Terms& terms) : terms_(terms), values_(terms) {}

    /// `width` is that of the whole source or sink.
    Value read(const Source& source, std::uint64_t width, Path path) const;
    Value read(const Value& whole, Path path) const;
    void write(const Sink& sink, std::uint64_t width, Path path, const Value& value) const;
    /// The number of the first element plus `shift`, unsigned. A negative one comes out beyond all the elements.
    Term number(const Select& select, std::uint32_t shift = 0) const;

private:
    /// A range of bits, and the part of it that lay within bounds at every step.
    struct Window {
        std::int64_t offset = 0;
        std::int64_t width = 0;
        std::int64_t low = 0;
        std::int64_t high = 0;

        Window within(const Step& step, std::int64_t first) const;
        /// Takes the steps with constant indices from the front of the path.
        Window along(Path& path) const;
    };
    /// How far to shift a value that has `padding` zeros below it.
    struct Distance {
        Term bits;
        std::uint32_t padding = 0;
    };

    Value read(const Source& source, const Window& window) const;
    Value table(std::vector<Value> entries, const Term& number) const;
    Distance distance(const Select& select) const;
    void write(const Sink& sink, Window window, Path path, const Value& value, const Term& enable) const;

    Terms& terms_;
    Values values_;
};

} // namespace replay::process
