// What an output may replace. Every command and every call of the library asks here before it writes a file that its
// user has named. A file's kind is told by its contents, through any link.
//
//   a source of the design, or another input    never
//   a file of another kind, or no regular file  never
//   a file of its kind that we can write again  always: a design file, or a waveform, array or report of our own
//   any other file of its kind, or an empty one only with --force
#pragma once

#include <filesystem>
#include <string_view>

namespace replay {

struct OutputKind {
    /// Of a file's first bytes, as start_of_file() gives them.
    using Test = bool (*)(std::string_view start);

    std::string_view name; ///< With its article.
    Test matches = nullptr;
    Test can_be_written_again = nullptr; ///< If there is none, no such file can.
    std::string_view way_out = "give it another name, or add --force to the command";
};

/// Throws Error unless `output` does not exist, or may be replaced by a file of that kind.
void require_replaceable(const std::filesystem::path& output, const OutputKind& kind, bool force);

inline constexpr std::string_view a_source = "a source of the design";

/// Throws Error if `output` is `input`, by any name. `what` says what that is to the user.
void require_spared(const std::filesystem::path& input, const std::filesystem::path& output, std::string_view what);
[[noreturn]] void refuse_to_replace(const std::filesystem::path& output, std::string_view what);

} // namespace replay
