#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>
#include <xbyak/xbyak.h>

namespace replay::kernels {

/// A condition code, as the processor numbers them.
enum class When : std::uint8_t { below = 2, not_below, zero, not_zero, less = 12, not_less };
constexpr When opposite(When when) { return static_cast<When>(static_cast<std::uint8_t>(when) ^ 1U); }

/// Machine code as it is written. A branch that is seldom entered goes into a further layer, so that the busy code is
/// dense and falls through.
class CodeLayers {
public:
    CodeLayers() { enter(0); }

    Xbyak::CodeGenerator* operator->() const { return layers_[layer_].get(); }
    std::size_t position() const { return layers_[layer_]->getSize(); }

    /// What follows, until close(), runs only if the condition holds.
    void open(When when, bool is_seldom);
    void close();
    void jump_back(When when, std::size_t target);
    /// Its caller rewrites the distance, which is its last four bytes.
    void jump_anywhere();

    void move_if(When when, const Xbyak::Reg32& to, const Xbyak::Operand& from);
    void set_if(When when, const Xbyak::Reg32& to);

    void append_to(std::string& bytes) const;

private:
    struct Spot {
        std::size_t layer;
        std::size_t position;
    };
    /// From one layer to another. `from` is just after the jump.
    struct Jump {
        Spot from;
        Spot to;
    };
    struct Branch {
        Spot start;
        When when;
        std::size_t jumps; ///< How many there were before it.
    };

    void enter(std::size_t layer);
    void long_jump(When when, std::int64_t distance);
    void shorten(const Branch& branch);

    std::vector<std::unique_ptr<Xbyak::CodeGenerator>> layers_;
    std::size_t layer_ = 0;
    std::vector<Jump> jumps_;
    std::vector<Branch> open_;
};

} // namespace replay::kernels
