// The files of $readmemh and $readmemb (IEEE 1800, 21.4): words and @addresses, between white space and comments.
#pragma once

#include "support/bits.hpp"
#include "support/text/source_line.hpp"

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

namespace replay {

/// Its value is the number of bits in a digit.
enum class Radix : std::uint8_t { binary = 1, hexadecimal = 4 };

/// A word as it was written.
struct MemoryWord {
    std::string digits; ///< Without underscores. Each is a digit of the radix, or one of x, z and ?, in either case.
    Radix radix = Radix::hexadecimal;

    /// The low bits, with 0 for x and z.
    Bits value(std::uint32_t width) const;
    /// The low bits that are x or z, and of those the ones that are z.
    Bits unknown(std::uint32_t width) const;
    Bits high_impedance(std::uint32_t width) const;
    /// Whether value() drops no bit that is 1.
    bool fits(std::uint32_t width) const;
};

/// Goes through the text of a memory file. Errors name the file and the line.
class MemoryFileReader {
public:
    /// The text must outlive the reader.
    MemoryFileReader(std::string_view text, std::string file, Radix radix);

    /// Moves to the next word or address. False at the end.
    bool next();
    /// Nothing at a word.
    std::optional<std::uint64_t> address() const { return address_; }
    const MemoryWord& word() const { return word_; }
    const SourceLine& place() const { return place_; }

private:
    void skip_gap();

    std::string_view rest_;
    SourceLine place_;
    std::optional<std::uint64_t> address_;
    MemoryWord word_;
};

/// The part of a memory that a $readmem loads.
struct MemoryLoad {
    Radix radix = Radix::hexadecimal;
    std::uint32_t width = 0; ///< Of a word.
    std::int64_t first = 0;  ///< The addresses, in the order of loading. They may descend.
    std::int64_t last = 0;
    std::uint64_t words_per_address = 1; ///< Over 1 for an array of several dimensions, where an address names a row.
};

using StoreWord = std::function<void(std::int64_t address, std::uint64_t word_in_row, const MemoryWord& word)>;

/// Calls `store` for each word in turn. Returns warnings, each the rest of a sentence that starts with the file's name.
/// Throws Error for a file that is no memory file, or has an address outside the range.
std::vector<std::string> load_memory_file(const std::filesystem::path& path, const MemoryLoad& load,
                                          const StoreWord& store);
/// The same for a file that has been read.
std::vector<std::string> load_memory_text(std::string_view text, const std::string& file, const MemoryLoad& load,
                                          const StoreWord& store);

} // namespace replay
