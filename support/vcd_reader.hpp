// Reads a value change dump (IEEE 1364, clause 18) as a stream, in memory that does not grow with its length.
#pragma once

#include "support/bits.hpp"
#include "support/error.hpp"

#include <filesystem>
#include <fstream>
#include <optional>
#include <unordered_map>

namespace replay {

struct VcdVariable {
    std::string scope; ///< Dotted.
    std::string name;  ///< Without its last [BIT] or [LEFT:RIGHT].
    std::uint32_t width = 0;
    /// The numbers of its most and least significant bits, if the file gives them. A vector may come in several parts.
    std::optional<std::pair<std::int64_t, std::int64_t>> range;
    std::uint32_t code = 0; ///< Counted from 0. Variables that share one have the same values.
};

struct VcdChange {
    std::uint64_t time = 0;
    std::uint32_t code = 0;
    std::string_view digits; ///< As in the file, the most significant first. Valid until the next change is read.

    /// Extended or cut to the width. Anything but a one (x, z) reads as 0.
    Bits value(std::uint32_t width) const;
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
    /// The last time read, which at the end of the file is the length of the dump.
    std::uint64_t time() const { return time_; }

    /// The next change of a vector or a bit. Real numbers and strings are passed over.
    std::optional<VcdChange> next();

private:
    [[noreturn]] void fail(std::string_view cause) const;
    bool read_token(std::string& token);
    std::vector<std::string> read_section();
    void add_variable(const std::vector<std::string>& words, const std::string& scope);
    void read_time();

    std::filesystem::path path_;
    std::filebuf file_;
    std::uint64_t line_ = 1;
    std::string token_;
    std::string code_;
    std::uint64_t time_ = 0;
    std::string timescale_;
    std::vector<VcdVariable> variables_;
    std::unordered_map<std::string, std::uint32_t> codes_;
};

} // namespace replay
