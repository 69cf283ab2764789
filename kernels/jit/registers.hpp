#pragma once

#include "kernels/jit/window.hpp"

#include <array>

namespace replay::kernels {

/// An operand of a machine instruction.
struct Place {
    enum class Kind : std::uint8_t { constant, reg, memory };
    Kind kind = Kind::constant;
    Word constant = 0;
    Xbyak::Reg32 reg = Xbyak::Reg32();
    Xbyak::RegExp address = Xbyak::RegExp();

    bool is_constant() const { return kind == Kind::constant; }
    bool is_register() const { return kind == Kind::reg; }
    bool is_memory() const { return kind == Kind::memory; }
    /// Calls `write` with the register or the word of memory.
    template <typename Write>
    void as_operand(const Write& write) const {
        if (is_register())
            write(reg);
        else
            write(Xbyak::util::dword[address]);
    }
};

/// Allocates registers while the code is written. None that an instruction has been given is taken away before
/// finish(). Nothing that this writes changes the condition codes.
///
/// A guard leaves the registers as it found them, or empty, so the way round it needs no code.
class Registers {
public:
    /// The frame has this many bytes before the spilled values.
    static constexpr std::uint32_t fixed_bytes = 16;

    Registers(const Program& program, const Lifetimes& lifetimes, CodeLayers& out, const Window& window);

    /// Ends the instruction at hand, and goes on to the next.
    void finish();

    Place place_of(Ref value);
    Xbyak::Reg32 in_register(Ref value);
    Xbyak::Reg32 temporary();
    /// That very register, emptied. It must be asked for first.
    void claim(const Xbyak::Reg32& reg);
    /// Whether the value is in a register that nothing needs after this instruction.
    bool is_spent(Ref value) const;
    /// A register with the value that this instruction may overwrite. Its other operands must be asked for first.
    Xbyak::Reg32 overwritable(Ref value);
    void move(const Xbyak::Reg32& to, const Place& from);

    /// The register holds this instruction's value.
    void define(const Xbyak::Reg32& reg);
    /// This instruction has written the variable, perhaps from a register.
    void note_set(Word variable, const Place& from);

    Xbyak::RegExp word_at(std::uint64_t offset);
    Xbyak::RegExp variable_at(Word variable) { return word_at(window_.offset_of(variable)); }

    /// If `saves`, the values go to memory too, so that the guard can drop them.
    void open_guard(bool saves);
    void close_guard();
    /// Leaves all values in memory, and takes back the registers that this instruction has been given.
    void empty_all();
    /// Where no value is alive.
    void forget_all() { state_ = {}; }

    std::uint32_t frame_bytes() const { return fixed_bytes + slots_ * static_cast<std::uint32_t>(sizeof(Word)); }

private:
    struct Holding {
        std::uint32_t value = no_position;
        bool is_saved = false;
        Word variable = no_position;    ///< Of which it is a copy...
        std::uint32_t wanted_until = 0; ///< ...that may be read again until here.
    };
    using State = std::array<Holding, 16>;

    std::optional<int> find(Ref value) const;
    Xbyak::Reg32 lock(int index);
    Xbyak::RegExp home_of(std::uint32_t value);
    void save(int index);
    void empty(int index);
    void note_copy(int index, Word variable, Ref access);

    const Program& program_;
    const Lifetimes& lifetimes_;
    CodeLayers& out_;
    const Window& window_;
    std::uint32_t position_ = 0;
    State state_;
    unsigned locked_ = 0;
    std::vector<State> outer_;
    std::vector<std::uint32_t> slot_of_; ///< By value.
    std::vector<std::uint32_t> spare_slots_;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> taken_slots_; ///< A heap, by when each is free again.
    std::uint32_t slots_ = 0;
};

} // namespace replay::kernels
