#pragma once

#include "kernels/jit/code_layers.hpp"
#include "kernels/jit/lifetimes.hpp"

namespace replay::kernels {

/// How code addresses the words of its lane. An access near a base register takes half the bytes of a far one. So one
/// register stays at the busiest words of the scratch, and another slides to wherever the next accesses crowd.
class Window {
public:
    static constexpr Xbyak::Reg64 sliding = Xbyak::util::rbx;
    static constexpr Xbyak::Reg64 fixed = Xbyak::util::rbp;

    /// The scratch starts at the word `scratch` of the lane.
    Window(const Program& program, const Lifetimes& lifetimes, CodeLayers& out, Word scratch);

    void start(const Xbyak::Reg64& lane);
    /// Before the instruction at this position asks for any address. It leaves the condition codes alone.
    void slide(std::uint32_t position);
    /// Round a guard or a loop, which must leave the register as it was.
    void open() { outer_.push_back(first_); }
    void close();

    std::uint64_t offset_of(Word variable) const;
    /// Nothing if no displacement reaches it.
    std::optional<Xbyak::RegExp> at(std::uint64_t offset) const;
    Xbyak::RegExp in_scratch(std::uint32_t word) const { return *at(std::uint64_t{scratch_} + word); }
    /// For a word that at() does not reach: its bytes from `sliding`.
    std::int64_t distance_to(std::uint64_t offset) const;

private:
    struct Access {
        std::uint32_t position;
        std::uint32_t offset;
        std::uint32_t scope_end; ///< Of the guard round it.
    };
    void move_to(std::uint64_t first);

    const Program& program_;
    const Lifetimes& lifetimes_;
    CodeLayers& out_;
    Word scratch_;
    std::vector<Access> accesses_; ///< Those of the busy code that `fixed` does not serve.
    std::size_t next_ = 0;
    std::uint64_t first_ = 0; ///< The first word that `sliding` is near.
    std::vector<std::uint64_t> outer_;
};

} // namespace replay::kernels
