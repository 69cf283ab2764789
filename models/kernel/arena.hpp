// Where a model's regions lie. A kernel may store a pointer in a region, so their addresses are part of the state, and
// must be the same in every run and on every backend.
//
// Each region has an offset that follows from the sizes of those before it, and the offsets count from one fixed base.
// A process has many arenas, such as both sides of a bisection, so they take turns there: occupy() sends the last
// tenant aside, to any free address, and brings this one in. That moves page tables and copies no data.
#pragma once

#include "models/kernel/description.hpp"

#include <mutex>

namespace replay::kernel_model {

/// No allocator uses this part of the address space, and numbers seldom look like an address in it.
inline constexpr std::uintptr_t fixed_base = 0x2000'a000'0000;

/// The place of each region, also of one that is a variable and lies elsewhere. Wide gaps lie around them.
std::vector<MovableMemory::Piece> places_of(const Outline& outline);

/// Whether any two neighbouring words are an address from `first` to `last`.
bool holds_address(std::span<const Word> words, std::uintptr_t first, std::uintptr_t last);

class Arena {
public:
    /// Only the thread that uses an arena may call it, but any thread's occupy() may move it.
    Arena(GpuDriver& driver, std::span<const MovableMemory::Piece> pieces);
    ~Arena();
    Arena(const Arena&) = delete;
    Arena& operator=(const Arena&) = delete;

    /// While one lives, the arena stays where it is.
    using Hold = std::unique_lock<std::recursive_mutex>;
    /// Brings it to the fixed base, if the device can.
    [[nodiscard]] Hold occupy();
    /// Leaves it wherever it is.
    [[nodiscard]] Hold keep_still();
    /// It then stays aside until occupy(), and holds up no other.
    void step_aside();
    /// Whether occupy() would have to wait for another thread.
    static bool is_busy();

    char* base() const { return base_; }
    /// Whether the last occupy() could not have the fixed base.
    bool is_misplaced() const { return is_misplaced_; }

private:
    std::unique_ptr<MovableMemory> memory_; ///< Null if there are no pieces.
    char* base_ = nullptr;
    bool is_misplaced_ = false;
};

/// Swaps exchange the memory of regions. This gives, for each region as a cycle starts, the region whose memory it has.
std::vector<std::uint32_t> owners_at(const Recipe& recipe, Cycle cycle);

} // namespace replay::kernel_model
