// Reads a value change dump (IEEE 1364, clause 18), plain or gzipped, in memory that does not grow with its length.
//
// Any bytes give changes or an Error. The limits are those in `vcd_limit`.
#pragma once

#include "support/bits.hpp"
#include "support/error.hpp"

#include <filesystem>
#include <memory>
#include <optional>
#include <unordered_map>

struct gzFile_s;

namespace replay {

namespace vcd_limit {
inline constexpr std::uint32_t width = 1U << 24;            ///< Bits of a variable.
inline constexpr std::size_t name = 4096;                   ///< Bytes of a name, a code, or a scope's whole path.
inline constexpr std::size_t header = std::size_t{1} << 31; ///< Bytes of memory for all variables and their names.
inline constexpr std::size_t idle = std::size_t{1} << 25;   ///< Bytes between two variables, times or changes.
} // namespace vcd_limit

struct VcdVariable {
    std::string scope; ///< Dotted.
    std::string name;  ///< Without its last [BIT] or [LEFT:RIGHT].
    std::uint32_t width = 0;
    /// The numbers of its most and least significant bits, if the file gives them. A vector may come in several parts.
    std::optional<std::pair<std::int64_t, std::int64_t>> range;
    std::uint32_t code = 0; ///< Counted from 0. Variables that share one have the same values.
    bool is_parameter = false;
};

struct VcdChange {
    std::uint64_t time = 0;
    std::uint32_t code = 0;
    bool is_binary = false;  ///< If so, every digit is 0 or 1.
    std::string_view digits; ///< As in the file, the most significant first. Valid until the next change is read.

    /// Extended or cut to the width. Anything but a one (x, z) reads as 0.
    Bits value(std::uint32_t width) const;
    /// The same, extended or cut to whole words, and which of those bits are not x or z.
    void unpack(std::span<Word> value, std::span<Word> known) const;
};

/// Throws Error, with file and line, for what is not a VCD.
class VcdReader {
public:
    /// Reads the header.
    explicit VcdReader(const std::filesystem::path& path);

    const std::vector<VcdVariable>& variables() const { return variables_; }
    std::size_t code_count() const { return codes_.size(); }
    /// The text of $timescale, such as "1ps". Empty if there is none.
    const std::string& timescale() const { return timescale_; }
    /// Whether $version names Verilator, some of whose habits a reader must know.
    bool is_from_verilator() const { return is_from_verilator_; }
    /// The last time read, which at the end of the file is the length of the dump.
    std::uint64_t time() const { return time_; }
    /// The first time that the file names, once it has been read.
    std::optional<std::uint64_t> start() const { return start_; }
    /// How many times $dumpoff has stopped the dump, and whether it is stopped now.
    std::uint64_t pauses() const { return pauses_; }
    bool paused() const { return paused_; }

    /// The next change of a vector or a bit. Real numbers and strings are passed over.
    std::optional<VcdChange> next();

private:
    [[noreturn]] void fail(std::string_view cause) const;
    bool refill();
    /// Empty at the end of the file, and valid until the next call. With `keep`, the word before stays at `kept_`.
    std::string_view read_word(bool keep = false);
    std::string read_rest(bool wanted);
    void add_variable(const std::string& scope);
    std::uint32_t find_code(std::string_view text) const;
    void read_command(std::string_view word);

    std::filesystem::path path_;
    std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
    int status_ = 0; ///< zlib's first complaint.
    std::string buffer_;
    std::size_t kept_ = 0; ///< What comes before this in the buffer is done with.
    std::size_t position_ = 0;
    std::size_t end_ = 0;
    std::uint64_t line_ = 1;
    std::size_t idle_bytes_ = 0; ///< Read since the last variable, time or change.

    std::uint64_t time_ = 0;
    std::optional<std::uint64_t> start_;
    std::uint64_t pauses_ = 0;
    bool paused_ = false;

    std::string timescale_;
    bool is_from_verilator_ = false;
    std::vector<VcdVariable> variables_;
    std::size_t header_bytes_ = 0;
    std::unordered_map<std::string, std::uint32_t> codes_;
    std::vector<std::uint32_t> short_codes_; ///< The same for codes of up to three letters, plus 1, by their number.
};

} // namespace replay
