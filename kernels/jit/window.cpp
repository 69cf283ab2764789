#include "kernels/jit/window.hpp"

#include <algorithm>

namespace replay::kernels {
namespace {

constexpr std::uint32_t near_words = Lifetimes::near_words;
/// A register points to the middle of the words that it is near.
constexpr std::int64_t bias = near_words / 2 * sizeof(Word);
/// A slide takes as many bytes as this many near accesses save.
constexpr int slide_cost = 3;
constexpr std::size_t look_ahead = 48;
/// Keeps every slide within a displacement.
constexpr Word most_sliding_words = 1 << 28;

bool is_near(std::uint64_t first, std::uint64_t offset) { return offset - first < near_words; }

/// AMD's Zen matches a load to a recent store by its base register and the low ten bits of its displacement, and starts
/// over if that was wrong. Most stores are near.
bool seems_near(std::uint64_t first, std::uint64_t offset) { return (offset - first) % 256 < near_words; }

std::int64_t distance(std::uint64_t first, std::uint64_t offset) {
    return static_cast<std::int64_t>((offset - first) * sizeof(Word)) - bias;
}

} // namespace

Window::Window(const Program& program, const Lifetimes& lifetimes, CodeLayers& out, Word scratch)
    : program_(program), lifetimes_(lifetimes), out_(out), scratch_(scratch) {
    if (std::uint64_t{scratch} + lifetimes.scratch_words() > most_sliding_words) return;
    std::vector<std::uint32_t> ends{UINT32_MAX};
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        const Instruction& instruction = program.code[i];
        const Code code = instruction.code;
        if (code == Code::guard && is_seldom_entered(program, instruction))
            i = lifetimes[Ref{i}].last;
        else if (code == Code::guard)
            ends.push_back(lifetimes[Ref{i}].last);
        else if (code == Code::guard_end)
            ends.pop_back();
        else if ((code == Code::get || code == Code::set) && !is_near(scratch, offset_of(instruction.imm)))
            accesses_.push_back({i, static_cast<Word>(offset_of(instruction.imm)), ends.back()});
    }
}

void Window::start(const Xbyak::Reg64& lane) {
    out_->lea(sliding, Xbyak::util::ptr[lane + bias]);
    out_->mov(fixed, std::uint64_t{scratch_} * sizeof(Word));
    out_->add(fixed, sliding);
}

void Window::slide(std::uint32_t position) {
    if (next_ == accesses_.size() || accesses_[next_].position != position) return;
    const std::span<const Access> ahead = std::span(accesses_).subspan(next_++);
    const Access& now = ahead.front();
    if (is_near(first_, now.offset)) return;
    // Values are laid out in the order in which they are made, so the words after this one are the likelier.
    const std::uint64_t first = now.offset - std::min(now.offset, near_words / 8);
    int gain = outer_.empty() || outer_.back() != first_ ? -slide_cost : -2 * slide_cost;
    for (const Access& access : ahead.first(std::min(ahead.size(), look_ahead))) {
        if (access.position > now.scope_end) break;
        gain += static_cast<int>(is_near(first, access.offset)) - static_cast<int>(is_near(first_, access.offset));
    }
    if (gain > 0) move_to(first);
}

void Window::close() {
    move_to(outer_.back());
    outer_.pop_back();
}

void Window::move_to(std::uint64_t first) {
    if (first != first_) out_->lea(sliding, Xbyak::util::ptr[sliding + (distance(first_, first) + bias)]);
    first_ = first;
}

std::uint64_t Window::offset_of(Word variable) const {
    const Variable& own = program_.variables[variable];
    return own.kind == Variable::Kind::temporary ? std::uint64_t{scratch_} + lifetimes_.word_of(variable) : own.offset;
}

std::int64_t Window::distance_to(std::uint64_t offset) const { return distance(first_, offset); }

std::optional<Xbyak::RegExp> Window::at(std::uint64_t offset) const {
    const auto fit = [&](std::uint64_t first) {
        return is_near(first, offset) ? 2 : seems_near(first, offset) ? 0 : 1;
    };
    const bool is_fixed =
        fit(scratch_) == fit(first_) ? offset >= scratch_ && !is_near(first_, offset) : fit(scratch_) > fit(first_);
    if (is_fixed && std::abs(distance(scratch_, offset)) <= INT32_MAX) return fixed + distance(scratch_, offset);
    return distance_to(offset) <= INT32_MAX ? std::optional(sliding + distance_to(offset)) : std::nullopt;
}

} // namespace replay::kernels
