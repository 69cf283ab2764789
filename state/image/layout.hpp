// An image is an array of little-endian 32-bit words, in three parts:
//
//   identity     cycle (2 words), seed (2), instance (2), status, cause
//   history      the outputs' digest (2), then for each ring its count (2) and digest (2)
//   named state  the elements in the order of their names
//
// Every element starts on a word. A memory's entries are 8 or 16 bits apart if they fit, else whole words apart.
// Unused bits are zero. A sparse memory has no words here, and lies beside them (state/image/sparse_memory.hpp).
#pragma once

#include "state/image/data_type.hpp"
#include "support/digest.hpp"
#include "support/text/source_line.hpp"

#include <cassert>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace replay {

/// Word offsets of the fixed fields of an image.
namespace image_word {
inline constexpr std::size_t cycle = 0;
inline constexpr std::size_t seed = 2;
inline constexpr std::size_t instance = 4;
inline constexpr std::size_t status = 6;
inline constexpr std::size_t cause = 7;
inline constexpr std::size_t outputs_digest = 8;
constexpr std::size_t ring_count(std::size_t ring) { return 10 + 4 * ring; }
constexpr std::size_t ring_digest(std::size_t ring) { return 12 + 4 * ring; }
} // namespace image_word

/// How the source numbers the bits of a vector: [7:0] is {0, false}, [1:8] is {1, true}.
struct BitNumbering {
    std::int32_t lowest = 0;
    bool ascending = false;

    /// What the source calls the bit at a position from the least significant.
    std::int64_t number(std::uint32_t position, std::uint32_t width) const {
        return std::int64_t{lowest} + (ascending ? width - 1 - position : position);
    }
    bool operator==(const BitNumbering&) const = default;
};

/// Bits from one entry of a memory to the next.
constexpr std::uint64_t entry_stride(std::uint32_t width) {
    if (width <= 8) return 8;
    return width <= 16 ? 16 : words_for(width) * word_bits;
}

/// What kind of number a value is. Only the arrays of hand-written kernels have any but the first.
enum class Numeric : std::uint8_t { bits, unsigned_integer, signed_integer, real };

/// What a piece of state is for.
enum class ElementRole : std::uint8_t {
    state,  ///< Of what is simulated.
    driven, ///< It holds a clock or an input.
    /// It holds what a testbench has set an input to. The input takes that as each cycle starts, so the two are equal
    /// in every image that is stored.
    next_input,
    stimulus, ///< It says how far a recorded stimulus has been played.
    /// Its name is a serial number, which stands for something else in a model with another layout.
    numbered,
    /// It holds the process machine's threads and blocks, which mean something only with the same bytecode.
    machine,
};

/// One named piece of state.
struct Element {
    std::string name;
    std::uint32_t width = 0;
    std::uint64_t depth = 0; ///< Entries of a memory; 0 for anything else.
    std::int64_t base = 0;   ///< The address of a memory's first entry.
    BitNumbering numbering;
    SourceLine source;      ///< No digest covers it.
    std::size_t offset = 0; ///< In words. Layout sets it.
    Numeric numeric = Numeric::bits;
    std::vector<std::uint64_t> shape; ///< If it is an array of numbers: its extents, the slowest first.
    ElementRole role = ElementRole::state;
    bool is_generated = false; ///< Whether this program added it, so that no source has its name.
    // As the source declares the value, or a memory's entry. No digest covers these or `numbering`.
    bool is_signed = false;
    std::vector<Dimension> dimensions; ///< The outermost first. Without any, `numbering` counts.
    TypeRef type;

    bool is_sparse = false;
    std::uint32_t sparse_index = 0; ///< Among an image's sparse memories. Layout sets it.

    /// Those that it has among the image's words.
    std::size_t words() const { return is_sparse ? 0 : words_for(depth == 0 ? width : depth * entry_stride(width)); }
    /// Where an entry, counted from 0, starts in the element.
    std::uint64_t entry_bit(std::uint64_t entry) const { return entry * entry_stride(width); }
    /// Where it starts among the image's words.
    std::uint64_t first_bit(std::uint64_t entry = 0) const {
        assert(!is_sparse);
        return offset * word_bits + entry_bit(entry);
    }
};

/// What each word of an image means.
class Layout {
public:
    /// Sorts and places the elements. Throws Error if two share a name.
    Layout(std::vector<Element> elements, std::vector<std::string> rings);

    const std::vector<Element>& elements() const { return elements_; }
    const std::vector<std::string>& rings() const { return rings_; }
    const Element* find(std::string_view name) const;
    /// The indices of the elements that are sparse.
    const std::vector<std::uint32_t>& sparse() const { return sparse_; }

    /// The offset at which history ends and named state starts.
    std::size_t state_offset() const { return image_word::ring_count(rings_.size()); }
    std::size_t words() const { return words_; }
    /// For deciding how many images to hold at once. It guesses what sparse memories have in use; runs and engines
    /// know.
    std::size_t image_bytes() const { return words_ * sizeof(Word) + (sparse_.empty() ? 0 : 64 << 10); }

    /// Equal for two layouts exactly when an image of one fits the other.
    const Digest& fingerprint() const { return fingerprint_; }
    /// Throws Error, listing what is missing, added or resized, unless images of `other` fit this layout.
    void require_fit(const Layout& other) const;
    /// Throws Error if a register has bits above its width, or the status is unknown. Generated code relies on neither.
    void require_valid(std::span<const Word> image) const;

private:
    std::vector<Element> elements_;
    std::vector<std::string> rings_;
    std::vector<std::uint32_t> sparse_;
    std::size_t words_ = 0;
    Digest fingerprint_;
};

} // namespace replay
