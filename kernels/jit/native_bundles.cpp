#include "kernels/jit/native_bundles.hpp"

#include "kernels/jit/code_layers.hpp"
#include "kernels/machine/tables.hpp"

#include <bit>
#include <span>

namespace replay::kernels {
namespace {

class BundleWriter {
public:
    explicit BundleWriter(const Word* words)
        : tables_(*reinterpret_cast<const machine::Tables*>(words)),
          bundles_(reinterpret_cast<const Bundle*>(words + tables_.bundles), tables_.bundle_count),
          variables_(reinterpret_cast<const Variable*>(words + tables_.variables)), starts_(bundles_.size()) {}

    void write(std::string& bytes) {
        write_entry();
        for (index_ = 0; index_ < bundles_.size(); ++index_) {
            starts_[index_] = out_.position();
            write_bundle(bundles_[index_]);
        }
        for (const auto& [end, target] : jumps_) out_->rewrite(end - sizeof(Word), starts_[target] - end, sizeof(Word));
        out_->rewrite(table_distance_ - sizeof(Word), out_.position() - table_distance_, sizeof(Word));
        const std::size_t table = out_.position();
        for (const std::size_t start : starts_) out_->dd(static_cast<Word>(start - table));
        out_.append_to(bytes);
    }

private:
    using Bundle = machine::Bundle;
    using Variable = machine::PlacedVariable;
    using Operation = machine::Code;

    static constexpr Xbyak::Reg32 eax = Xbyak::util::eax;
    static constexpr Xbyak::Reg32 ecx = Xbyak::util::ecx;
    static constexpr Xbyak::Reg32 edx = Xbyak::util::edx;
    static constexpr Xbyak::Reg64 rax = Xbyak::util::rax;
    static constexpr Xbyak::Reg64 rcx = Xbyak::util::rcx;
    static constexpr Xbyak::Reg64 frame = Xbyak::util::rdi;
    static constexpr Xbyak::Reg64 image = Xbyak::util::rsi;
    static constexpr Xbyak::Reg64 words = Xbyak::util::r8;
    static constexpr Xbyak::Reg64 has_changed = Xbyak::util::r9;
    static constexpr Xbyak::Reg64 far = Xbyak::util::r10;

    Xbyak::Address word_of(const Xbyak::Reg64& base, std::uint64_t offset) {
        if (offset * sizeof(Word) <= INT32_MAX) return Xbyak::util::dword[base + offset * sizeof(Word)];
        out_->mov(far, offset * sizeof(Word));
        return Xbyak::util::dword[base + far];
    }
    Xbyak::Address at(Word word) { return word_of(frame, word); }
    Xbyak::Address turns() { return word_of(image, std::uint64_t{tables_.memory} + machine::word::turns); }

    /// The third argument is the bundle, and a table after the code has the way to each.
    void write_entry() {
        out_->endbr64();
        out_->mov(has_changed, rcx);
        out_->mov(eax, edx);
        out_->lea(rcx, Xbyak::util::ptr[Xbyak::util::rip + INT32_MAX]);
        table_distance_ = out_.position();
        out_->movsxd(rax, Xbyak::util::dword[rcx + rax * sizeof(Word)]);
        out_->add(rax, rcx);
        out_->jmp(rax);
    }

    /// It may have done the bundle's loads, since doing them again changes nothing.
    void hand_back() {
        out_->mov(eax, index_);
        out_->ret();
    }

    template <typename Write>
    void only_if(When when, bool is_seldom, const Write& write) {
        out_.open(when, is_seldom);
        write();
        out_.close();
    }

    void write_bundle(const Bundle& bundle) {
        if (bundle.code == Bundle::other || bundle.code == Operation::format) return hand_back();
        if (bundle.turns != 0) {
            out_->cmp(turns(), machine::most_turns);
            only_if(When::not_below, true, [&] { hand_back(); });
        }
        for (const Bundle::Load& load : std::span(bundle.loads, bundle.load_count)) {
            out_->mov(eax, word_of(image, load.from));
            out_->mov(at(load.to), eax);
        }
        if (bundle.number_to != 0) out_->mov(at(bundle.number_to), bundle.number);
        switch (bundle.code) {
        case Operation::jump: break;
        case Operation::jump_if: out_->mov(eax, at(bundle.a)); break;
        case Operation::store: write_store(bundle); break;
        case Operation::insert: write_insert(bundle); break;
        default:
            calculate(bundle);
            if (bundle.mask != ~Word{0}) out_->and_(eax, bundle.mask);
            out_->mov(at(bundle.to), eax);
        }
        if (bundle.jumps != 0) write_jump(bundle);
    }

    void write_jump(const Bundle& bundle) {
        const auto jump = [&] {
            if (bundle.turns != 0) out_->inc(turns());
            out_.jump_anywhere();
        };
        if (bundle.jumps == (Bundle::if_clear | Bundle::if_set)) {
            jump();
        } else {
            out_->test(eax, eax);
            only_if(bundle.jumps == Bundle::if_set ? When::not_zero : When::zero, false, jump);
        }
        jumps_.emplace_back(out_.position(), bundle.target);
    }

    void write_store(const Bundle& bundle) {
        const Variable& variable = variables_[bundle.a];
        out_->mov(eax, at(bundle.b));
        out_->and_(eax, bundle.mask);
        out_->cmp(word_of(image, bundle.c), eax);
        if (variable.watch != machine::none) return only_if(When::not_zero, false, [&] { hand_back(); });
        out_->mov(word_of(image, bundle.c), eax);
        if (variable.is_visible == 0) return;
        out_.set_if(When::not_zero, ecx);
        out_->or_(Xbyak::util::byte[has_changed], ecx.cvt8());
    }

    void write_insert(const Bundle& bundle) {
        out_->mov(ecx, at(bundle.a));
        out_->and_(ecx, bundle.mask);
        out_->shl(ecx, static_cast<int>(bundle.b % word_bits));
        out_->mov(eax, at(bundle.to));
        out_->and_(eax, ~(bundle.mask << bundle.b % word_bits));
        out_->or_(eax, ecx);
        out_->mov(at(bundle.to), eax);
    }

    /// Of a word whose upper `spare` bits are not its own.
    void load_signed(const Xbyak::Reg32& to, Word word, Word spare) {
        out_->mov(to, at(word));
        if (spare == 0) return;
        out_->shl(to, static_cast<int>(spare));
        out_->sar(to, static_cast<int>(spare));
    }

    void give_truth(When when) {
        out_.set_if(when, eax);
        out_->movzx(eax, eax.cvt8());
    }

    /// Into eax, with anything above its width.
    void calculate(const Bundle& bundle) {
        const auto with_first = [&]() -> Xbyak::CodeGenerator& {
            out_->mov(eax, at(bundle.a));
            return *out_.operator->();
        };
        switch (bundle.code) {
        case Operation::copy: return void(with_first());
        case Operation::bit_not: return with_first().not_(eax);
        case Operation::bit_and: return with_first().and_(eax, at(bundle.b));
        case Operation::bit_or: return with_first().or_(eax, at(bundle.b));
        case Operation::bit_xor: return with_first().xor_(eax, at(bundle.b));
        case Operation::add: return with_first().add(eax, at(bundle.b));
        case Operation::subtract: return with_first().sub(eax, at(bundle.b));
        case Operation::multiply: return with_first().imul(eax, at(bundle.b));
        case Operation::divide:
        case Operation::remainder:
        case Operation::signed_divide:
        case Operation::signed_remainder: return divide(bundle);
        case Operation::shift_left:
        case Operation::shift_right:
        case Operation::signed_shift_right: return shift(bundle);
        case Operation::equal: return with_first().cmp(eax, at(bundle.b)), give_truth(When::zero);
        case Operation::less: return with_first().cmp(eax, at(bundle.b)), give_truth(When::below);
        case Operation::any: return with_first().test(eax, eax), give_truth(When::not_zero);
        case Operation::signed_less:
            load_signed(eax, bundle.a, bundle.c);
            load_signed(ecx, bundle.b, bundle.c);
            out_->cmp(eax, ecx);
            return give_truth(When::less);
        case Operation::choose:
            with_first().test(eax, eax);
            out_->mov(eax, at(bundle.c));
            return out_->cmovnz(eax, at(bundle.b));
        case Operation::number: return out_->mov(eax, bundle.a);
        case Operation::extract: return with_first().shr(eax, static_cast<int>(bundle.b));
        case Operation::sign_extend: return load_signed(eax, bundle.a, bundle.c);
        case Operation::load: return out_->mov(eax, word_of(image, bundle.a));
        case Operation::load_element: return load_element(bundle);
        default: return hand_back();
        }
    }

    /// The interpreter takes the divisors with which the processor may fault.
    void divide(const Bundle& bundle) {
        const bool is_signed = bundle.code == Operation::signed_divide || bundle.code == Operation::signed_remainder;
        load_signed(eax, bundle.a, is_signed ? bundle.c : 0);
        load_signed(ecx, bundle.b, is_signed ? bundle.c : 0);
        out_->lea(edx, Xbyak::util::ptr[rcx + 1]);
        out_->cmp(edx, 2);
        only_if(When::below, true, [&] { hand_back(); });
        is_signed ? out_->cdq() : out_->xor_(edx, edx);
        is_signed ? out_->idiv(ecx) : out_->div(ecx);
        if (bundle.code == Operation::remainder || bundle.code == Operation::signed_remainder) out_->mov(eax, edx);
    }

    /// The interpreter takes the counts that the processor would wrap.
    void shift(const Bundle& bundle) {
        out_->mov(ecx, at(bundle.b));
        out_->cmp(ecx, word_bits);
        only_if(When::not_below, true, [&] { hand_back(); });
        load_signed(eax, bundle.a, bundle.code == Operation::signed_shift_right ? bundle.c : 0);
        if (bundle.code == Operation::shift_left) out_->shl(eax, Xbyak::util::cl);
        if (bundle.code == Operation::shift_right) out_->shr(eax, Xbyak::util::cl);
        if (bundle.code == Operation::signed_shift_right) out_->sar(eax, Xbyak::util::cl);
    }

    /// The interpreter takes the indices that are out of range.
    void load_element(const Bundle& bundle) {
        const Variable& variable = variables_[bundle.a];
        const bool is_scattered = variable.home == Variable::scattered;
        out_->mov(eax, at(bundle.b));
        out_->sub(eax, bundle.c % machine::counts_down);
        out_->cmp(eax, variable.count);
        only_if(When::not_below, true, [&] { hand_back(); });
        if ((bundle.c >= machine::counts_down) != (!is_scattered && variable.reversed != 0)) {
            out_->not_(eax);
            out_->add(eax, variable.count);
        }
        if (is_scattered) {
            out_->add(eax, variable.offset);
            out_->mov(eax, Xbyak::util::dword[words + rax * sizeof(Word)]);
            return out_->mov(eax, Xbyak::util::dword[image + rax * sizeof(Word)]);
        }
        out_->mov(ecx, variable.stride);
        out_->imul(rcx, rax);
        out_->mov(rax, std::uint64_t{variable.offset} * word_bits);
        out_->add(rax, rcx);
        out_->shr(rax, std::countr_zero(word_bits));
        out_->mov(eax, Xbyak::util::dword[image + rax * sizeof(Word)]);
        out_->shr(eax, Xbyak::util::cl);
    }

    const machine::Tables& tables_;
    std::span<const Bundle> bundles_;
    const Variable* variables_;
    CodeLayers out_;
    Word index_ = 0;
    std::vector<std::size_t> starts_;
    std::vector<std::pair<std::size_t, Word>> jumps_; ///< Where each ends, and its bundle.
    std::size_t table_distance_ = 0;                  ///< Where the instruction ends that finds the table.
};

} // namespace

void assemble_bundles(const Word* words, std::string& bytes) { BundleWriter(words).write(bytes); }

} // namespace replay::kernels
