#include "kernels/jit/native_code.hpp"

#include "kernels/jit/selection.hpp"

#include <ranges>

namespace replay::kernels {
namespace {

using namespace Xbyak::util;

/// Values that are in registers go to memory before a guard that is longer than this, and often entered.
constexpr std::uint32_t long_guard = 64;

/// Writes the frame, the branches, the loops and the calls of a NativeRun.
class RunWriter {
public:
    RunWriter(const Program& program, const Lifetimes& lifetimes, Word scratch)
        : program_(program), lifetimes_(lifetimes), window_(program, lifetimes, out_, scratch),
          registers_(program, lifetimes, out_, window_), selection_(program, lifetimes, out_, registers_) {}

    void write(std::string& bytes) {
        constexpr std::array saved{rbx, rbp, r12, r13, r14, r15};
        out_->endbr64();
        for (const Xbyak::Reg64& reg : saved) out_->push(reg);
        out_->sub(rsp, INT32_MAX);
        const std::size_t after_frame_size = out_.position();
        out_->mov(caller_, rdx);
        out_->mov(cycles_left_, esi);
        out_->mov(is_full_, 0);
        window_.start(rdi);

        for (std::uint32_t i = 0; i < program_.code.size(); ++i, registers_.finish()) write_instruction(Ref{i});

        // A call needs the stack at a multiple of 16 bytes, and it has an odd number of registers so far.
        const std::uint32_t frame = (registers_.frame_bytes() + 15) / 16 * 16 + 8;
        out_->rewrite(after_frame_size - sizeof(frame), frame, sizeof(frame));
        out_->mov(eax, cycles_left_);
        out_->add(rsp, frame);
        for (const Xbyak::Reg64& reg : std::views::reverse(saved)) out_->pop(reg);
        out_->ret();
        out_.append_to(bytes);
    }

private:
    void write_instruction(Ref ref) {
        const Instruction& instruction = program_[ref];
        window_.slide(index_of(ref));
        switch (instruction.code) {
        case Code::set: return selection_.set(instruction);
        case Code::store: return selection_.store(instruction);
        case Code::emit: return write_emit(instruction);
        case Code::guard: {
            const When when = selection_.condition(instruction.args[0]);
            const bool is_seldom = is_seldom_entered(program_, instruction);
            registers_.open_guard(!is_seldom && lifetimes_[ref].last - index_of(ref) > long_guard);
            window_.open();
            return out_.open(instruction.imm != 0 ? when : opposite(when), is_seldom);
        }
        case Code::guard_end:
            registers_.close_guard();
            window_.close();
            selection_.forget_codes();
            return out_.close();
        case Code::loop:
        case Code::cycles:
            registers_.empty_all();
            selection_.forget_codes();
            window_.open();
            return loops_.push_back(out_.position());
        case Code::repeat:
            window_.close();
            out_.jump_back(selection_.condition(instruction.args[0]), loops_.back());
            return loops_.pop_back();
        case Code::next_cycle: return write_next_cycle(instruction.args[0]);
        default:
            if (lifetimes_[ref].form == Lifetimes::Form::computed) selection_.compute(ref);
        }
    }

    void write_next_cycle(Ref ends) {
        window_.close();
        const Xbyak::Reg32 stops = registers_.overwritable(ends);
        if (!program_.steps) {
            // The carry is set if this was the last cycle.
            out_->cmp(cycles_left_, 2);
            out_->adc(stops, 0);
            out_->dec(cycles_left_);
        }
        out_->or_(stops, is_full_);
        out_.jump_back(When::zero, loops_.back());
        if (program_.steps) {
            call(offsetof(NativeCaller, attend));
            out_->test(al, al);
            out_.jump_back(When::zero, loops_.back());
        }
        loops_.pop_back();
        registers_.forget_all();
        selection_.forget_codes();
    }

    /// The arguments after the first are in their registers.
    void call(std::size_t field) {
        out_->mov(rdi, caller_);
        out_->call(ptr[rdi + field]);
    }

    void write_emit(const Instruction& instruction) {
        if (program_[instruction.args[0]].imm == 0) return;
        registers_.empty_all();
        const auto count = static_cast<Word>(instruction.args.size() - 1);
        for (Word i = 0; i < count; ++i) {
            selection_.write_to(window_.in_scratch(lifetimes_.arguments() + i), instruction.args[i + 1]);
            registers_.empty_all();
        }
        const Site& site = program_.sites[instruction.imm];
        out_->lea(rsi, ptr[window_.in_scratch(lifetimes_.arguments())]);
        out_->mov(edx, site.table.value_or(instruction.imm));
        out_->mov(ecx, site.table ? count : site.count_offset);
        if (!site.table) {
            out_->mov(r8d, site.key);
            out_->mov(r9d, site.payload_words);
            call(offsetof(NativeCaller, emit));
        } else {
            call(program_.tables[*site.table].counters != 0 ? offsetof(NativeCaller, count)
                                                            : offsetof(NativeCaller, record));
        }
        out_->movzx(eax, al);
        out_->or_(is_full_, eax);
        selection_.forget_codes();
    }

    const Xbyak::Address caller_ = qword[rsp];
    const Xbyak::Address cycles_left_ = dword[rsp + 8];
    const Xbyak::Address is_full_ = dword[rsp + 12];

    const Program& program_;
    const Lifetimes& lifetimes_;
    CodeLayers out_;
    Window window_;
    Registers registers_;
    Selection selection_;
    std::vector<std::size_t> loops_;
};

} // namespace

Assembled assemble(const Program& program, Word scratch, std::string& bytes) {
    const Lifetimes lifetimes(program);
    RunWriter(program, lifetimes, scratch).write(bytes);
    Assembled assembled{.scratch_end = scratch + lifetimes.scratch_words()};
    for (Word i = 0; i < program.variables.size(); ++i) {
        const Word word = lifetimes.word_of(i);
        if (program.variables[i].kind != Variable::Kind::temporary)
            assembled.offsets.push_back(program.variables[i].offset);
        else
            assembled.offsets.push_back(word == no_position ? 0 : scratch + word);
    }
    return assembled;
}

} // namespace replay::kernels
