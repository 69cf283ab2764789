#pragma once

#include "runtime/engine.hpp"
#include "runtime/interp/interpreter.hpp"

namespace replay {

/// Lets latches and asynchronous loads act after a change from outside. Making one costs a pass over the netlist.
class Settler {
public:
    explicit Settler(const PlacedDesign& design);

    // See ImageMaker.
    void settle(Image image);
    bool settles_with(const Element& element) const;
    void settle_lanes(Engine& engine, Lane first, std::uint32_t count);

private:
    struct Span {
        std::size_t offset = 0;
        std::size_t words = 0;
    };
    void mark_elements(const PlacedDesign& design);
    void settle_whole(Engine& engine, Lane first, std::uint32_t count);
    bool settle_spans(Engine& engine, Lane first, std::uint32_t count);

    std::shared_ptr<const Layout> layout_;
    interp::Interpreter interpreter_;
    std::vector<bool> involved_; ///< By element.
    bool needs_whole_images_ = false;
    std::vector<Span> spans_; ///< They cover the identity and those elements.
    std::size_t span_words_ = 0;
    std::optional<Images> scratch_; ///< Only its spans mean anything.
};

} // namespace replay
