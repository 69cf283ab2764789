#include "hosts/program/bisect/aligner.hpp"

#include <algorithm>

namespace replay::program {
namespace {

std::uint32_t thread_of(const Step& step) { return step.call.head<Call>().thread; }

std::size_t bytes_of_step(const Step& step) {
    std::size_t bytes = sizeof step + step.call.bytes.size() + step.data.size();
    for (const Step::Written& one : step.writes) bytes += sizeof one + one.values.size();
    return bytes + (step.state ? step.state->size() * sizeof(RegionDigest) : 0);
}

} // namespace

std::uint64_t Aligner::in_a(std::uint64_t key) const {
    if ((key & Region::named) != 0) return names_[0]->buffers().contains(key) ? key : 0;
    const auto found = keys_.find(key);
    return found != keys_.end() ? found->second : 0;
}

bool Aligner::read(std::size_t side) {
    while (!has_ended_[side]) {
        std::optional<Step> step = sides_[side]();
        has_ended_[side] = !step;
        // A call that fails does nothing, and need not fail on another machine.
        if (!step || step->call.head<Call>().result != 0) continue;
        ahead_[side].push_back({std::move(*step), read_});
        if (side == 1) {
            const auto added = std::prev(ahead_[1].end());
            threads_[thread_of(added->step)].push_back(added);
            bytes_ahead_ += bytes_of_step(added->step);
            ++read_;
        }
        return true;
    }
    return false;
}

const Step* Aligner::peek(std::size_t side, std::size_t ahead) {
    while (ahead_[side].size() <= ahead)
        if (!read(side)) return nullptr;
    return &std::next(ahead_[side].begin(), static_cast<std::ptrdiff_t>(ahead))->step;
}

/// A pool of threads may share out the same calls in another way. Allocations cannot be told apart like this.
bool Aligner::is_same_work(const Step& a, const Step& b) const {
    const auto is_same = [&](const auto& x, const auto& y) { return x.second.region == in_a(y.second.region); };
    return a.call.kind != Kind::allocate && is_alike(a, b) && std::ranges::equal(a.pointers, b.pointers, is_same) &&
           (!a.pointers.empty() || !a.is_launch() || a.call.head<Call>().identity == b.call.head<Call>().identity);
}

/// Brings forward b's next call from the thread that makes a's.
void Aligner::follow_thread() {
    constexpr std::size_t most_bytes = 1 << 30;
    const Step& a = *peek(0, 0);
    if (thread_of(a) == thread_of(*peek(1, 0)) || is_same_work(a, *peek(1, 0))) return;
    const auto& calls = threads_[thread_of(a)];
    while (calls.empty() && bytes_ahead_ < most_bytes && read(1)) {
    }
    if (!calls.empty() && is_alike(a, calls.front()->step))
        ahead_[1].splice(ahead_[1].begin(), ahead_[1], calls.front());
}

bool Aligner::is_alike(const Step& a, const Step& b) const {
    if (a.call.kind != b.call.kind) return false;
    if (a.call.kind == Kind::launch)
        return names_[0]->signature_of(a.call).name == names_[1]->signature_of(b.call).name;
    if (a.call.kind == Kind::allocate) return a.call.head<Region>().size == b.call.head<Region>().size;
    // A region that is still ahead has no partner yet.
    const auto fits = [&](std::uint64_t ours, std::uint64_t theirs) {
        return (ours == 0) == (theirs == 0) && (in_a(theirs) == 0 || in_a(theirs) == ours);
    };
    if (a.call.kind == Kind::release) return fits(a.call.head<Region>().key, b.call.head<Region>().key);
    const auto ours = a.call.head<Transfer>();
    const auto theirs = b.call.head<Transfer>();
    return ours.size == theirs.size && fits(ours.to.region, theirs.to.region) &&
           fits(ours.from.region, theirs.from.region);
}

bool Aligner::is_in_step(std::size_t skip_a, std::size_t skip_b) {
    constexpr std::size_t confirming = 4;
    for (std::size_t i = 0; i < confirming; ++i) {
        const Step* a = peek(0, skip_a + i);
        const Step* b = peek(1, skip_b + i);
        if (a == nullptr || b == nullptr) return i > 0;
        if (!is_alike(*a, *b)) return i > 1; // The extra call may come in every turn of a short loop.
    }
    return true;
}

Step Aligner::take(std::size_t side) {
    auto [step, number] = std::move(ahead_[side].front());
    ahead_[side].pop_front();
    if (side == 0) return std::move(step);
    threads_[thread_of(step)].pop_front();
    bytes_ahead_ -= bytes_of_step(step);
    // Its digests are of memory after just the calls that came before it in b.
    if (number != taken_ || reached_ != taken_) step.state.reset();
    reached_ = std::max(reached_, number + 1);
    ++taken_;
    return std::move(step);
}

Aligner::Pair Aligner::next() {
    constexpr std::size_t farthest = 128;
    if (unpaired_[0] + unpaired_[1] == 0) {
        if (peek(0, 0) == nullptr || peek(1, 0) == nullptr) return {};
        follow_thread();
        const bool is_paired = is_alike(*peek(0, 0), *peek(1, 0));
        for (std::size_t sum = 1; !is_paired && sum <= farthest && unpaired_[0] + unpaired_[1] == 0; ++sum) {
            for (std::size_t a = 0; a <= sum && unpaired_[0] + unpaired_[1] == 0; ++a)
                if (is_in_step(a, sum - a)) unpaired_ = {a, sum - a};
        }
        // One call of a kind in the place of another is a pair that differs.
        const bool is_replaced =
            unpaired_ == std::array<std::size_t, 2>{1, 1} && peek(0, 0)->call.kind == peek(1, 0)->call.kind;
        if (is_replaced) unpaired_ = {};
        if (unpaired_[0] + unpaired_[1] == 0) {
            Pair pair{take(0), take(1), !is_paired && !is_replaced};
            if (!pair.is_lost && pair.a->call.kind == Kind::allocate) {
                const auto ours = pair.a->call.head<Region>();
                const auto theirs = pair.b->call.head<Region>();
                keys_[theirs.key] = ours.key;
                has_moved_ = has_moved_ || ours.address != theirs.address;
            }
            return pair;
        }
    }
    if (unpaired_[1] > 0) return --unpaired_[1], Pair{.b = take(1)};
    return --unpaired_[0], Pair{.a = take(0)};
}

} // namespace replay::program
