// Most of an interpreter's time goes into choosing what to do next. So the loads and the number before an instruction,
// and the jump after it, go into one Bundle with it, and all that the bytecode alone decides is worked out here. A
// bundle writes the same words as its instructions would, so no image depends on how they are bundled.
#include "kernels/machine/bundles.hpp"

#include "design/machine/builtins.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace replay::machine {
namespace {

bool is_one_word(const Instruction& step) { return step.width - 1 < word_bits; }

std::uint64_t most_letters(const Piece& piece) {
    if (piece.base == 0) return piece.length;
    // A decimal digit stands for over three bits, and there may be a sign.
    const u32 digits = piece.width / (std::bit_width(piece.base) - 1) + 2;
    return piece.length + std::max(digits, piece.columns);
}

class Bundler {
public:
    Bundler(const Processes& processes, const std::vector<PlacedVariable>& variables)
        : processes_(processes), code_(processes.code), variables_(variables), is_target_(code_.size() + 1) {
        for (const Instruction& step : code_)
            if (step.code >= Code::jump && step.code <= Code::jump_unless) is_target_[step.b] = true;
        for (const Scope& scope : processes.scopes) is_target_[scope.end] = true;
    }

    Bundles run() const {
        Bundles made;
        // Each function ends with a jump or Code::give, so any other instruction has a next one.
        for (u32 pc = 0; pc < code_.size();) {
            Bundle bundle{.jump = none};
            while (!is_target_[pc + 1] && take_as_input(bundle, code_[pc])) ++pc;
            bundle.pc = pc;
            set_operation(bundle);
            pc += take_jump(bundle) ? 2 : 1;
            made.of_instruction.resize(pc, static_cast<u32>(made.all.size()));
            made.all.push_back(bundle);
        }
        for (Bundle& bundle : made.all)
            if (bundle.jump != none) bundle.target = made.of_instruction[code_[bundle.jump].b];
        return made;
    }

private:
    bool take_as_input(Bundle& bundle, const Instruction& step) const {
        if (!is_one_word(step) || step.to == bundle.number_to) return false;
        if (step.code == Code::load && bundle.load_count < Bundle::most_loads) {
            bundle.loads[bundle.load_count++] = {step.to, variables_[step.a].offset};
            return true;
        }
        if (step.code != Code::number || bundle.number_to != 0) return false;
        bundle.number_to = step.to;
        bundle.number = step.a & ~0U >> (word_bits - step.width);
        return true;
    }

    void set_operation(Bundle& bundle) const {
        const Instruction& step = code_[bundle.pc];
        const auto set = [&](Code code, u32 a, u32 b = 0, u32 c = 0) {
            bundle.code = code;
            bundle.mask = ~0U >> (word_bits - step.width);
            bundle.to = step.to;
            bundle.a = a;
            bundle.b = b;
            bundle.c = c;
        };
        bundle.code = Bundle::other;
        if (step.code == Code::format) return set_format(bundle);
        if (!is_one_word(step)) return;
        if (step.code <= Code::any) return set(step.code, step.a, step.b, word_bits - step.width);
        switch (step.code) {
        case Code::choose: return set(step.code, step.a, step.b, step.c);
        case Code::number: return set(step.code, step.a);
        case Code::extract:
            if (step.b >= step.c) return set(Code::number, 0);
            if (step.b % word_bits + step.width <= word_bits || step.c <= word_bits)
                set(step.code, step.a + step.b / word_bits, step.b % word_bits);
            return;
        case Code::sign_extend:
            if (step.c - 1 < word_bits) set(step.code, step.a, 0, word_bits - step.c);
            return;
        case Code::insert:
            if (step.c <= word_bits) set(step.code, step.a, step.b);
            return;
        case Code::load: return set(step.code, variables_[step.a].offset);
        case Code::store: return set(step.code, step.a, step.b, variables_[step.a].offset);
        case Code::load_element:
            if (variables_[step.a].home != PlacedVariable::sparse) set(step.code, step.a, step.b, step.c);
            return;
        case Code::jump: return set(Code::jump, 0), set_jump(bundle, bundle.pc);
        case Code::jump_if:
        case Code::jump_unless: return set(Code::jump_if, step.a), set_jump(bundle, bundle.pc);
        default: return;
        }
    }

    void set_format(Bundle& bundle) const {
        const Instruction& step = code_[bundle.pc];
        const Instruction& next = code_[bundle.pc + 1];
        std::uint64_t letters = 0;
        for (std::size_t i = 0; i < step.c; ++i) {
            Piece piece{};
            std::memcpy(&piece, &processes_.constants[step.b + i * sizeof(Piece) / sizeof(Word)], sizeof piece);
            letters += most_letters(piece);
        }
        bundle.code = Code::format;
        bundle.a = step.b;
        bundle.b = step.c;
        bundle.c = static_cast<u32>(std::min<std::uint64_t>(letters, UINT32_MAX));
        bundle.to = none;
        const bool writes =
            next.code == Code::builtin && next.a == static_cast<u32>(Builtin::write_file) && next.c == 1;
        if (writes && processes_.operands[next.b].width != 0) bundle.to = processes_.operands[next.b].at;
    }

    void set_jump(Bundle& bundle, u32 pc) const {
        const Code code = code_[pc].code;
        bundle.jumps =
            (code != Code::jump_if ? Bundle::if_clear : 0U) | (code != Code::jump_unless ? Bundle::if_set : 0U);
        bundle.jump = pc;
        bundle.turns = code_[pc].b <= pc ? 1 : 0;
    }

    /// Returns whether the next instruction needs no bundle of its own.
    bool take_jump(Bundle& bundle) const {
        const Instruction& step = code_[bundle.pc];
        const bool calculates = step.code <= Code::insert;
        if (!calculates && (bundle.code == Bundle::other || bundle.code == Code::format || bundle.jump != none))
            return false;
        const Instruction& next = code_[bundle.pc + 1];
        // Nothing falls through to the bundle of that jump, so it can stay for those who come from elsewhere.
        if (next.code == Code::jump) set_jump(bundle, bundle.pc + 1);
        if ((next.code != Code::jump_if && next.code != Code::jump_unless) || step.code == Code::store ||
            next.a != step.to || is_target_[bundle.pc + 1])
            return false;
        bundle.to = step.to;
        set_jump(bundle, bundle.pc + 1);
        return true;
    }

    const Processes& processes_;
    const std::vector<Instruction>& code_;
    const std::vector<PlacedVariable>& variables_;
    std::vector<bool> is_target_;
};

} // namespace

Bundles make_bundles(const Processes& processes, const std::vector<PlacedVariable>& variables) {
    return Bundler(processes, variables).run();
}

} // namespace replay::machine
