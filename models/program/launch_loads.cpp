#include "models/program/launch_loads.hpp"

#include "models/program/sass_thread.hpp"

#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace replay::program {
namespace {

using sass::Instruction;
using sass::Known;
using sass::Thread;

class Search {
public:
    Search(std::string_view text, std::uint32_t base, std::string_view arguments)
        : code_(Cursor(text).take_all<Instruction>()), base_(base), arguments_(arguments), visits_(code_.size()) {}

    /// Follows every way that a thread of this block can take. False if it cannot.
    bool follow(const std::array<Known, 2>& block) {
        block_ = block;
        arrivals_.clear();
        waiting_.clear();
        after_calls_.clear();
        returns_.clear();
        arrive(0, Thread());
        while (!waiting_.empty())
            if (!run_from(waiting_.extract(waiting_.begin()).value())) return false;
        return true;
    }

    std::vector<Parameter> pieces() const {
        const std::vector<std::uint64_t> live = live_registers();
        std::set<std::pair<std::uint32_t, std::uint32_t>> used;
        for (const auto& [at, word, offset, size] : loads_) {
            const std::uint32_t target = code_[at].field(16, 6) + word;
            if (!sass::loads_uniform(code_[at]) || (target < 64 && (live[at + 1] >> target & 1) != 0))
                used.emplace(offset, size);
        }
        std::vector<Parameter> all;
        all.reserve(used.size());
        for (const auto& [offset, size] : used) all.push_back({offset, size});
        return all;
    }

private:
    enum Opcode : std::uint16_t {
        call_outside = 0x343,
        call = 0x944,
        branch = 0x947,
        exit = 0x94d,
        ret = 0x950,
        trap = 0x95c,
    };

    /// What any thread has done at an instruction.
    struct Visit {
        bool is_executed = false;
        bool goes_on = false;
        std::set<std::size_t> targets;
    };

    void arrive(std::size_t at, const Thread& thread) {
        const auto [known, is_new] = arrivals_.try_emplace(at, thread);
        if (is_new || known->second.join(thread)) waiting_.insert(at);
    }

    /// Up to the next instruction that may jump.
    bool run_from(std::size_t at) {
        constexpr std::uint64_t most_steps = 1 << 24;
        for (Thread thread = arrivals_.at(at);; visits_[at++].goes_on = true) {
            if (++steps_ > most_steps || at >= code_.size()) return false;
            if (thread.executes(code_[at]) == 0U) continue;
            visits_[at].is_executed = true;
            if (jump(at, thread)) return true;
            Thread::Inputs inputs{.constant = {}, .block = block_};
            if (!load(at, thread, inputs.constant) || !thread.execute(code_[at], inputs)) return false;
        }
    }

    /// The distance counts words of four bytes. sm_90 keeps its lowest eight bits apart.
    std::size_t target_of(std::size_t at) const {
        const std::int64_t upper = static_cast<std::int64_t>(code_[at].words[0]) >> 34;
        const std::int64_t distance = base_ == 0x210 ? upper * 256 + code_[at].field(16, 8) : upper;
        return distance % 4 == 0 ? at + 1 + static_cast<std::size_t>(distance / 4) : SIZE_MAX;
    }

    /// False for an instruction that is no jump. A return may be to after any call.
    bool jump(std::size_t at, const Thread& thread) {
        const Instruction& one = code_[at];
        const auto go = [&](std::size_t from, std::size_t to, const Thread& arriving) {
            visits_[from].targets.insert(to);
            arrive(to, arriving);
        };
        switch (one.field(0, 12)) {
        case call:
            after_calls_.insert(at + 1);
            for (const std::size_t from : returns_) go(from, at + 1, returned_);
            [[fallthrough]];
        case branch: go(at, target_of(at), thread); break;
        case ret:
            if (returns_.empty()) returned_ = thread;
            returned_.join(thread);
            returns_.insert(at);
            for (const std::size_t after : after_calls_) go(at, after, thread);
            break;
        case call_outside:
            go(at, at + 1, thread.after_call());
            break; // Such a function does not know whose parameters there are.
        case trap: go(at, at + 1, thread); break;
        case exit: break;
        default: return false;
        }
        // A branch may also depend on a second predicate, and on whether the warp has diverged.
        const bool is_plain = one.field(0, 12) != branch || one.field(32, 2) == 0;
        if (thread.executes(one) != 1U || thread.predicate(one, 87) != 1U || !is_plain) go(at, at + 1, thread);
        return true;
    }

    /// For each instruction, the uniform registers whose values may be read from there on.
    std::vector<std::uint64_t> live_registers() const {
        std::vector<std::uint64_t> live(code_.size() + 1);
        for (bool has_changed = true; std::exchange(has_changed, false);) {
            for (std::size_t at = code_.size(); at-- > 0;) {
                std::uint64_t now = visits_[at].goes_on ? live[at + 1] : 0;
                for (const std::size_t target : visits_[at].targets) now |= live[target];
                if (visits_[at].is_executed)
                    now = (now & ~sass::uniform_overwrites(code_[at])) | sass::uniform_reads(code_[at]);
                has_changed = std::exchange(live[at], now) != now || has_changed;
            }
        }
        return live;
    }

    bool load(std::size_t at, const Thread& thread, std::array<Known, 2>& values) {
        const Instruction& one = code_[at];
        const std::optional<sass::ConstantOperand> operand = sass::constant_operand(one);
        if (!operand) return true;
        const Known index = operand->is_computed ? thread.index(one) : 0;
        const bool names_other_bank = !operand->is_computed && one.field(91, 1) != 0;
        if (!index || operand->size == 0 || names_other_bank) return false;
        const std::uint64_t offset = std::uint64_t{operand->offset} + *index;
        if (offset < base_)
            return offset + operand->size <= base_ &&
                   sass::is_plain_driver_word(base_, static_cast<std::uint32_t>(offset));
        if (offset - base_ >= arguments_.size()) return false;
        // The GPU would round an index that is not aligned.
        if (operand->is_computed && offset % operand->size != 0) return false;
        for (std::uint32_t word = 0; 4 * word < operand->size; ++word) {
            const Parameter piece{static_cast<std::uint32_t>(offset - base_) + 4 * word, std::min(operand->size, 4U)};
            loads_.emplace(at, word, piece.offset, piece.size);
            const std::uint32_t value = steering_value(arguments_, piece);
            if (word < values.size() && value != unknown_parameter && piece.offset + piece.size <= arguments_.size())
                values.at(word) = value;
        }
        return true;
    }

    std::vector<Instruction> code_;
    std::uint32_t base_;
    std::string_view arguments_;
    std::uint64_t steps_ = 0;
    std::vector<Visit> visits_;
    /// The instruction, which of its words, and that word's offset and size.
    std::set<std::tuple<std::size_t, std::uint32_t, std::uint32_t, std::uint32_t>> loads_;

    // Of one block.
    std::array<Known, 2> block_;
    std::map<std::size_t, Thread> arrivals_; ///< What all ways there agree on.
    std::set<std::size_t> waiting_;
    std::set<std::size_t> after_calls_;
    std::set<std::size_t> returns_;
    Thread returned_;
};

} // namespace

std::optional<LaunchLoads> loads_of_launch(std::string_view text, std::uint32_t base, std::string_view arguments,
                                           Grid blocks) {
    constexpr std::uint32_t most_blocks = 4096;
    // Later GPUs have wider forms of the same instructions.
    if (base != 0x160 && base != 0x210) return std::nullopt;
    if (Search search(text, base, arguments); search.follow({})) return LaunchLoads{.pieces = search.pieces()};
    for (const std::size_t axis : {0, 1}) {
        Search search(text, base, arguments);
        std::array<Known, 2> block;
        bool is_whole = blocks.at(axis) <= most_blocks;
        for (std::uint32_t index = 0; is_whole && index < blocks.at(axis); ++index) {
            block.at(axis) = index;
            is_whole = search.follow(block);
        }
        if (is_whole) return LaunchLoads{.pieces = search.pieces(), .uses_blocks = true};
    }
    return std::nullopt;
}

} // namespace replay::program
