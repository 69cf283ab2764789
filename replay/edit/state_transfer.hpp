#pragma once

#include "state/file/catalog.hpp"
#include "state/image/image.hpp"

namespace replay {

/// Copies state by name from the images of one layout to those of another.
class StateTransfer {
public:
    /// The layouts must outlive it.
    StateTransfer(const Layout& from, const Layout& to);

    /// Whether carry() leaves any named state as it was.
    bool leaves_state() const;
    /// Overwrites the identity, the history and each entry that both layouts have. The bits that an entry gains are 0.
    /// Whether the layouts differ in nothing but which memories are sparse.
    bool only_pages_otherwise() const;
    void carry(ConstImage from, Image to);
    /// A line for each element and ring that was added, dropped or resized, which says if carry() cut off a set bit.
    std::vector<std::string> changes() const;

private:
    /// A run of entries, where a register counts as one.
    struct Move {
        const Element* from = nullptr;
        const Element* to = nullptr;
        std::uint64_t from_entry = 0;
        std::uint64_t to_entry = 0;
        std::uint64_t entries = 1;
        bool cut = false;
    };
    void match_entries(const Layout& of_registers, const Layout& of_memories, bool into_memories);
    static void copy_resized(Move& move, ConstImage from, Image to);
    void describe_moves(std::vector<std::string>& lines) const;

    const Layout& from_;
    const Layout& to_;
    std::vector<Move> moves_;
    std::vector<std::pair<std::size_t, std::size_t>> rings_; ///< The numbers that a ring has in each.
};

// These give the same bits, by their names and numbers, in another layout. Nothing, if that lacks any.

std::optional<Injection> carry(const Injection& injection, const Layout& from, const Layout& to);
std::optional<Assignment> carry(const Assignment& assignment, const Layout& from, const Layout& to);

} // namespace replay
