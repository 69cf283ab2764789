#include "models/kernel/arena.hpp"

#include "support/error.hpp"

#include <algorithm>
#include <cwchar>
#include <numeric>
#include <utility>

namespace replay::kernel_model {
namespace {

std::recursive_mutex base_in_use; ///< Held by the tenant while it works.
std::mutex base_changing;         ///< Held briefly, for `tenant` and any move to or from the base.
Arena* tenant = nullptr;

using Permutation = std::vector<std::uint32_t>;

Permutation no_change(std::size_t size) {
    Permutation same(size);
    std::iota(same.begin(), same.end(), 0);
    return same;
}

Permutation followed_by(const Permutation& first, Permutation then) {
    for (std::uint32_t& entry : then) entry = first[entry];
    return then;
}

/// What the swaps do in the cycles before `end`.
Permutation swapped(std::size_t size, std::span<const Step* const> swaps, std::uint64_t end) {
    Permutation all = no_change(size);
    for (std::uint64_t cycle = 0; cycle < end;) {
        std::uint64_t next = end;
        for (const Step* swap : swaps) {
            if (cycle % swap->every == 0) std::swap(all[swap->regions[0]], all[swap->regions[1]]);
            next = std::min(next, cycle - cycle % swap->every + swap->every);
        }
        cycle = next;
    }
    return all;
}

} // namespace

// Stored runs hold these addresses, so the rule must never change.
std::vector<MovableMemory::Piece> places_of(const Outline& outline) {
    constexpr std::size_t gap = std::size_t{16} << 20;
    constexpr std::size_t page = MovableMemory::page_bytes;
    // The host traps an access just past a region, so that ends with one of its pages. On a GPU, a read that strays a
    // little stays as harmless as it is after cudaMalloc.
    constexpr std::size_t slack = std::size_t{64} << 10;
    std::vector<MovableMemory::Piece> places;
    std::size_t end = 0;
    for (const Region& region : outline.regions) {
        const std::size_t bytes = region.array.words() * sizeof(Word);
        const std::size_t unit = bytes < (1U << 20) ? 16 : 256; // A GPU is fastest on whole cache lines.
        end += gap + (bytes + 2 * slack + page - 1) / page * page;
        places.push_back({.offset = end - slack - (bytes + unit - 1) / unit * unit, .bytes = bytes});
    }
    return places;
}

bool holds_address(std::span<const Word> words, std::uintptr_t first, std::uintptr_t last) {
    if (words.size() < 2) return false;
    // The C library has a fast search for 32-bit words, under the name of wide characters.
    static_assert(sizeof(wchar_t) == sizeof(Word));
    const auto* const start = reinterpret_cast<const wchar_t*>(words.data());
    const wchar_t* const end = start + words.size();
    for (std::uintptr_t high = first >> word_bits; high <= last >> word_bits; ++high) {
        for (const wchar_t* at = start + 1; (at = std::wmemchr(at, static_cast<wchar_t>(high), end - at)) != nullptr;
             ++at) {
            if (read64(words, at - start - 1) - first <= last - first) return true;
        }
    }
    return false;
}

Arena::Arena(GpuDriver& driver, std::span<const MovableMemory::Piece> pieces)
    : memory_(pieces.empty() ? nullptr : driver.allocate_movable(pieces)),
      base_(memory_ ? memory_->move_to(0) : nullptr) {}

Arena::~Arena() {
    const std::scoped_lock lock(base_changing);
    if (tenant != this) return;
    tenant = nullptr;
    memory_.reset();
}

Arena::Hold Arena::occupy() {
    if (!memory_) return {};
    Hold hold(base_in_use);
    const std::scoped_lock lock(base_changing);
    if (tenant == this) return hold;
    if (Arena* const last = std::exchange(tenant, nullptr)) {
        try {
            last->base_ = last->memory_->move_to(0);
        } catch (const Error&) {
            last->base_ = nullptr; // Its device is lost, which its own next call reports.
        }
    }
    base_ = memory_->move_to(fixed_base);
    is_misplaced_ = reinterpret_cast<std::uintptr_t>(base_) != fixed_base;
    tenant = this;
    return hold;
}

Arena::Hold Arena::keep_still() {
    std::unique_lock lock(base_changing);
    if (tenant != this) return {};
    lock.unlock();
    return Hold(base_in_use);
}

void Arena::step_aside() {
    const std::scoped_lock lock(base_changing);
    if (tenant != this) return;
    base_ = memory_->move_to(0);
    tenant = nullptr;
}

bool Arena::is_busy() { return !Hold(base_in_use, std::try_to_lock); }

std::vector<std::uint32_t> owners_at(const Recipe& recipe, Cycle cycle) {
    const std::size_t size = recipe.storage.size();
    std::array<std::vector<const Step*>, 2> swaps; // Before cycle 0, and in a cycle.
    std::uint64_t period = 1;                      // After which they repeat, or else a cycle that is not reached.
    for (std::size_t i = 0; i < recipe.steps.size(); ++i) {
        const Step& step = recipe.steps[i];
        if (step.kind != Step::Kind::swap) continue;
        swaps.at(i < recipe.init_steps ? 0 : 1).push_back(&step);
        const std::uint64_t factor = step.every / std::gcd(period, step.every);
        period = factor > cycle.value / period ? UINT64_MAX : period * factor;
    }
    Permutation owners = swapped(size, swaps[0], 1);
    if (swaps[1].empty()) return owners;
    std::uint64_t periods = cycle.value / period;
    for (Permutation power = swapped(size, swaps[1], periods > 0 ? period : 0); periods > 0; periods /= 2) {
        if (periods % 2 == 1) owners = followed_by(owners, power);
        power = followed_by(power, power);
    }
    return followed_by(owners, swapped(size, swaps[1], cycle.value % period));
}

} // namespace replay::kernel_model
