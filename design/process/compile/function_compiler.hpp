// From one function of the process IR, in one instance, to bytecode.
//
// Each value gets words of the frame for as long as it is needed. A value that may hold a z which something could see
// has a twin, with a 1 for each such bit.
#pragma once

#include "design/process/compile/bindings.hpp"

#include <deque>

namespace replay::process {

/// A function as one kind of caller needs it.
struct Unit {
    std::uint32_t instance = 0;
    std::uint32_t function = 0;
    bool carries_z = false;
    bool is_strobe = false;
    std::uint32_t references = 0;
    std::vector<std::uint32_t> arguments; ///< Their widths.
    std::optional<std::uint32_t> process; ///< If it is the function of one.

    auto operator<=>(const Unit&) const = default;
};

/// What the compilers of all functions share.
struct Units {
    Bindings& bindings;
    Diagnostics& diagnostics;
    std::map<Unit, std::uint32_t> numbers;
    std::deque<const Unit*> pending;
    std::multimap<std::string, machine::Scope> scopes;           ///< By path.
    std::vector<std::pair<std::uint32_t, std::string>> disables; ///< Each instruction, and its target.

    std::uint32_t number_of(const Unit& unit) {
        const auto [entry, added] = numbers.try_emplace(unit, static_cast<std::uint32_t>(numbers.size()));
        if (added) pending.push_back(&entry->first);
        return entry->second;
    }
};

class FunctionCompiler {
public:
    FunctionCompiler(Units& units, const Unit& unit);

    /// Appends it to the Processes.
    void compile();

private:
    using Slot = machine::Operand;
    using Op = machine::Code;
    enum class Label : std::uint32_t {};
    struct Held {
        Slot bits{};
        std::optional<Slot> z;
    };
    struct Local {
        Held value;
        std::optional<Slot> box; ///< Its address.
        std::uint32_t width = 0;
    };

    // frame.cpp
    Slot allocate(std::uint32_t width);
    /// It lasts until the end of the IR's instruction.
    Slot temporary(std::uint32_t width) { return temporaries_.emplace_back(allocate(width)); }
    void release(const Slot& slot) { free_[words_for(slot.width)].push_back(slot.at); }
    void find_lifetimes();
    void end_step(std::size_t position);
    void lay_out_frame();
    void emit(Op code, std::uint32_t width, std::uint32_t to = 0, std::uint32_t a = 0, std::uint32_t b = 0,
              std::uint32_t c = 0);
    void emit_with(Op code, const Slot& to, std::uint32_t number, std::span<const Slot> operands);
    Label label();
    void place(Label label) { labels_[static_cast<std::uint32_t>(label)] = here(); }
    std::uint32_t here() const { return static_cast<std::uint32_t>(processes_.code.size()); }
    void jump(Label target, Op code = Op::jump, const Slot& condition = {});
    void set(const Slot& to, const Bits& value);
    Slot constant(const Bits& value);
    Slot number(std::uint32_t width, std::uint64_t value) { return constant(Bits(width, value)); }
    void copy(const Slot& to, const Slot& from, bool is_signed = false);
    Slot resized(const Slot& from, std::uint32_t width, bool is_signed = false);
    Slot apply(Op code, const Slot& a, const Slot& b = {});
    Slot builtin(machine::Builtin builtin, std::uint32_t width, const std::vector<Slot>& operands);

    // operations.cpp
    const Instruction& source(ValueId id) const { return function_.instructions[id]; }
    const Constant* constant_of(ValueId id) const;
    Slot operand(const Instruction& instruction, std::size_t index) const {
        return values_[instruction.operands[index]].bits;
    }
    bool wants_z(const Instruction& instruction) const {
        return instruction.is_compared || (instruction.is_stored && unit_.carries_z);
    }
    Slot twin_of(const Held& value) { return value.z ? *value.z : number(value.bits.width, 0); }
    void instruction(ValueId id);
    void wire(const Instruction& instruction, const Slot& to, std::span<const Slot> operands);
    void operate(Op code, const Slot& to, const Slot& a, const Slot& b);
    void power(const Instruction& instruction, const Slot& to);
    void match(const Instruction& instruction, const Slot& to);
    void time(const Instruction& instruction, const Slot& to);

    // accesses.cpp
    std::uint32_t bound(std::uint32_t own) const { return hierarchy_.bound(unit_.instance, own); }
    Thread thread() const { return {unit_.instance, unit_.process.value_or(UINT32_MAX)}; }
    enum class Access : std::uint8_t { read, sample, write };
    std::optional<std::uint32_t> variable_of(const Place& place, Rail rail, Access access);
    /// A place that `lasts` is kept while other code runs, so it must follow an element that moves.
    void narrow(const Slot& place, std::span<const Step> steps, bool writes, bool lasts = false);
    void select(const Slot& to, const Slot& from, std::span<const Step> steps);
    std::optional<Slot> locate(const Place& place, Rail rail, Access access, bool lasts = false);
    bool load_element(std::uint32_t variable, std::span<const Step> steps, const Slot& to);
    bool load(const Place& place, Rail rail, Access access, const Slot& to);
    void store(const Place& place, Rail rail, const Slot& value, std::optional<std::uint32_t> delay);
    void note_known(std::uint32_t variable, std::optional<std::uint32_t> delay);
    void assign(const Instruction& instruction);
    void renew(const Local& local);
    void override(const Instruction& instruction);
    void load_file(const Instruction& instruction);

    // calls.cpp
    void call(const Instruction& instruction);
    void serve_export(const Instruction& instruction);
    /// As `%m` has it.
    std::string full_scope(const Message& message) const;
    void give(const Instruction& instruction);
    void put_message(const Instruction& instruction);
    void print(const Instruction& instruction);

    // waits.cpp
    Slot ticks_of(ValueId delay);
    void leave(BlockId block);
    void delay(BlockId block);
    void wait(BlockId block);
    bool wait_directly(BlockId block, Label done);
    /// Null unless this is the function of a guarded thread.
    const ThreadGuard* guard() const;
    void note_busy(bool is_busy);
    void defer_flag(std::uint32_t flag, const Slot& value);
    void watch_reads(ValueId first, ValueId end);
    void watch(std::optional<std::uint32_t> number) {
        if (number) emit(Op::watch, 0, 0, *number);
    }
    void end(const Exit& exit);

    Units& units_;
    const Unit& unit_;
    Bindings& bindings_;
    const Hierarchy& hierarchy_;
    Processes& processes_;
    const Module& module_;
    const Function& function_;

    std::optional<std::set<BlockId>> zero_delays_;
    Origin origin_;
    std::uint32_t frame_words_ = machine::frame_header_words;
    std::map<std::size_t, std::vector<std::uint32_t>> free_; ///< By their words.
    std::vector<Slot> temporaries_;
    std::vector<Held> values_;
    std::vector<std::vector<ValueId>>
        last_used_; ///< By position: that of an instruction, and after each block its exit.
    std::vector<Slot> references_;
    std::vector<Held> arguments_;
    std::vector<Local> locals_;
    Slot results_{};
    std::vector<Held> last_results_;
    std::vector<std::uint32_t> labels_; ///< The first are the blocks.
    std::vector<std::uint32_t> jumps_;
    /// For each block at which events start to be worked out: where that starts again, and a word that says so.
    std::map<BlockId, std::pair<Label, Slot>> rechecks_;
};

} // namespace replay::process
