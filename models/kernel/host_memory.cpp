#include "models/kernel/host_memory.hpp"

#include "models/kernel/arena.hpp"
#include "support/error.hpp"
#include "support/text/numbers.hpp"

#include <algorithm>
#include <sys/mman.h>
#include <utility>

namespace replay::kernel_model {
namespace {

constexpr std::size_t host_page = 4096;
constexpr std::size_t guard_bytes = std::size_t{16} << 20;
constexpr std::size_t margin_bytes = 64;
constexpr char edge_filler = '\xa7';

std::size_t padded_to(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit * unit; }

MovableMemory::Piece host_pages_of(const MovableMemory::Piece& piece) {
    const std::size_t first = (piece.offset - margin_bytes) / host_page * host_page;
    return {.offset = first, .bytes = padded_to(piece.offset + piece.bytes, host_page) - first};
}

[[noreturn]] void no_room_for(std::size_t bytes) { throw Error("the host has no room for {} more", size_text(bytes)); }

/// Addresses that trap. They start at `wanted` if that is free.
char* reserve_addresses(std::uintptr_t wanted, std::size_t bytes, int flags) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is chosen as a number.
    void* const mapped =
        mmap(reinterpret_cast<void*>(wanted), bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    if (mapped == MAP_FAILED) no_room_for(bytes);
    return static_cast<char*>(mapped);
}

char* reserve_aside(std::size_t bytes) {
    constexpr std::uintptr_t first = fixed_base + (std::uintptr_t{1} << 42);
    const std::uintptr_t stride = padded_to(bytes, std::size_t{1} << 32);
    for (std::uintptr_t wanted = first; wanted < 2 * fixed_base; wanted += stride) {
        char* const got = reserve_addresses(wanted, bytes, 0);
        if (reinterpret_cast<std::uintptr_t>(got) == wanted) return got;
        munmap(got, bytes);
    }
    return reserve_addresses(0, bytes, 0);
}

} // namespace

GuardedMemory::GuardedMemory(std::span<const Piece> pieces, int flags)
    : pieces_(pieces.begin(), pieces.end()), flags_(flags),
      reserved_bytes_(padded_to(pieces.back().offset + pieces.back().bytes, host_page) + guard_bytes) {}

GuardedMemory::GuardedMemory(std::size_t bytes, int flags)
    : GuardedMemory(
          std::array{Piece{.offset = guard_bytes + padded_to(bytes, host_page) - padded_to(bytes, 16), .bytes = bytes}},
          flags) {
    place(reserve_addresses(0, reserved_bytes_, flags));
}

GuardedMemory::~GuardedMemory() {
    if (base_ != nullptr) munmap(base_, reserved_bytes_);
}

char* GuardedMemory::move_to(std::uintptr_t wanted) {
    place(wanted == 0 ? reserve_aside(reserved_bytes_) : reserve_addresses(wanted, reserved_bytes_, flags_));
    return base_;
}

void GuardedMemory::place(char* base) {
    char* const old = std::exchange(base_, base);
    std::size_t left = 0; // Of the old addresses. Those that pages have moved from may be another thread's by now.
    for (const Piece& piece : pieces_) {
        const auto [offset, bytes] = host_pages_of(piece);
        if (old == nullptr) {
            if (mprotect(base + offset, bytes, PROT_READ | PROT_WRITE) != 0) no_room_for(piece.bytes);
            for (const std::span<char> edge : edges(piece)) std::ranges::fill(edge, edge_filler);
            continue;
        }
        if (mremap(old + offset, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, base + offset) == MAP_FAILED)
            no_room_for(piece.bytes);
        munmap(old + left, offset - left);
        left = offset + bytes;
    }
    if (old != nullptr) munmap(old + left, reserved_bytes_ - left);
}

std::span<char> GuardedMemory::extent() const {
    return {base_ + pieces_.front().offset, base_ + pieces_.back().offset + pieces_.back().bytes};
}

std::array<std::span<char>, 2> GuardedMemory::edges(const Piece& piece) const {
    const std::size_t end = piece.offset + piece.bytes;
    return {std::span(base_ + piece.offset - margin_bytes, margin_bytes),
            std::span(base_ + end, padded_to(end, host_page) - end)};
}

const char* GuardedMemory::overwritten() const {
    for (const Piece& piece : pieces_) {
        for (const std::span<char> edge : edges(piece)) {
            const auto changed = std::ranges::find_if(edge, [](char byte) { return byte != edge_filler; });
            if (changed != edge.end()) return &*changed;
        }
    }
    return nullptr;
}

} // namespace replay::kernel_model
