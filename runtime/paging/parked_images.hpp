#pragma once

#include "state/image/image.hpp"

#include <cstdio>

namespace replay {

/// Images that wait for their turn, compressed, in a temporary file that has no name. They start as zeros.
class ParkedImages {
public:
    ParkedImages(std::size_t image_words, std::uint32_t count);

    void write(std::uint32_t first, std::span<const Word> images);
    void read(std::uint32_t first, std::span<Word> images) const;

private:
    /// Calls `visit(piece, offset in the piece, offset in the range, words)` on all cores.
    template <typename Visit>
    void for_each_piece(std::uint32_t first, std::size_t words, const Visit& visit) const;
    std::string load(std::size_t piece) const;
    void store(std::size_t piece, std::span<const std::byte> bytes);

    std::size_t image_words_;
    std::size_t piece_words_;
    std::vector<std::size_t> sizes_; ///< Of each piece's frame; 0 if it has none.
    std::shared_ptr<std::FILE> file_;
};

} // namespace replay
