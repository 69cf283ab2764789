// The memory of kernels on the host. Each piece lies between pages that trap, and the bytes between it and them are
// watched.
#pragma once

#include "runtime/gpu/driver.hpp"

namespace replay::kernel_model {

class GuardedMemory final : public MovableMemory {
public:
    /// `flags` are more flags for mmap.
    explicit GuardedMemory(std::span<const Piece> pieces, int flags = 0);
    /// One piece, at any address.
    explicit GuardedMemory(std::size_t bytes, int flags = 0);
    ~GuardedMemory() override;
    GuardedMemory(const GuardedMemory&) = delete;
    GuardedMemory& operator=(const GuardedMemory&) = delete;

    /// Any address that it chooses has the low 32 bits of the fixed base.
    char* move_to(std::uintptr_t wanted) override;

    /// From the start of the first piece to the end of the last.
    std::span<char> extent() const;
    /// A byte just outside a piece that has been written, or null.
    const char* overwritten() const;

private:
    void place(char* base);
    std::array<std::span<char>, 2> edges(const Piece& piece) const;

    std::vector<Piece> pieces_;
    int flags_;
    std::size_t reserved_bytes_;
    char* base_ = nullptr;
};

} // namespace replay::kernel_model
