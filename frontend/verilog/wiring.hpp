#pragma once

#include "frontend/verilog/rtlil.hpp"

#include <optional>
#include <unordered_map>

namespace replay {

/// What drives each bit of an RTLIL module. Every cell output, and every value added later, is a *source* with bits of
/// its own, numbered after the wires' bits. A wire's bit then only ever copies other bits: none, one or several.
class Wiring {
public:
    struct Source {
        const rtlil::Cell* cell = nullptr; ///< Null for one that was added.
        rtlil::Bit first = 0;
        std::uint32_t width = 0;
    };

    explicit Wiring(const rtlil::Module& module);

    /// A source that is no cell. Returns its index.
    std::uint32_t add_source(std::uint32_t width, const rtlil::Cell* cell = nullptr);
    void add_driver(rtlil::SigView target, rtlil::Bit first);
    void remove_drivers(rtlil::SigView target);
    /// Gives `target` the value of `fallback` whenever its drivers float.
    void set_fallback(rtlil::Bit target, rtlil::Bit fallback) { fallbacks_[joined(target)] = fallback; }

    /// Follows copies, up to a constant, a source's bit, or a wire's bit that has several drivers or a fallback.
    /// `named` is set to the last named wire on the way.
    rtlil::Bit resolve(rtlil::Bit bit, const rtlil::Wire** named = nullptr) const;
    std::vector<rtlil::Bit> drivers(rtlil::Bit bit) const;
    std::optional<rtlil::Bit> fallback(rtlil::Bit bit) const;

    bool is_source(rtlil::Bit bit) const { return bit >= module_.bit_count; }
    std::uint32_t source_index(rtlil::Bit bit) const { return owners_[bit]; }
    const Source& source(std::uint32_t index) const { return sources_[index]; }
    const rtlil::Wire& wire(rtlil::Bit bit) const { return module_.wires[owners_[bit]]; }

    /// A cell and which of its output bits this is, for a resolved bit.
    std::pair<const rtlil::Cell*, std::uint32_t> output(rtlil::Bit bit) const;

private:
    /// The bit that stands for all those joined to it through ports.
    rtlil::Bit joined(rtlil::Bit bit) const;
    void connect(rtlil::Bit target, rtlil::Bit value);
    void drive(rtlil::Bit target, rtlil::Bit value);

    const rtlil::Module& module_;
    std::vector<Source> sources_;
    std::vector<std::uint32_t> owners_; ///< For each bit, its wire or its source.
    std::vector<rtlil::Bit> joins_;
    std::vector<rtlil::Bit> first_drivers_;
    std::unordered_map<rtlil::Bit, std::vector<rtlil::Bit>> more_drivers_;
    std::unordered_map<rtlil::Bit, rtlil::Bit> fallbacks_;
};

/// One bit of a $mux or $pmux: `otherwise`, unless a select is 1.
struct Choice {
    rtlil::Bit otherwise = rtlil::zero;
    std::vector<std::pair<rtlil::Bit, rtlil::Bit>> arms; ///< A select and its value. One at most is selected.
};

/// Nothing unless the resolved bit comes from a multiplexer or a tri-state buffer.
std::optional<Choice> choice_at(const Wiring& wiring, rtlil::Bit bit);

} // namespace replay
