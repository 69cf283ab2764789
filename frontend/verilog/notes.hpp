// What `replay` and `replay-prepare` tell each other, through files in a temporary folder.
//
// replay-prepare turns the user's sources into one file that Yosys reads as a simulator would. Whatever Yosys would
// lose or misread goes round it, in the Notes.
#pragma once

#include "frontend/verilog/frontend.hpp"

#include <array>

namespace replay {

inline constexpr std::string_view sources_file = "sources.cbor";
inline constexpr std::string_view notes_file = "notes.cbor";
inline constexpr std::string_view rewritten_file = "design.sv";
inline constexpr std::string_view options_file = "options.f"; ///< For read_slang.
/// If this file exists, no Load is used.
inline constexpr std::string_view no_loads_file = "no-loads";

/// A variable with this name and a number N is driven with the time, in units of 10^N femtoseconds.
inline constexpr std::string_view time_variable = "replay$time";

inline constexpr std::string_view site_prefix = "replay$site";

struct Place {
    std::string file;
    std::uint32_t line = 0;
    std::string code; ///< What that line says, if it is known.

    std::string text() const { return file + ":" + std::to_string(line); }
};

struct VariableNote {
    Place place;
    std::uint32_t scope = 0;                             ///< Index into Notes::scopes.
    std::vector<std::array<std::int32_t, 2>> dimensions; ///< The unpacked ones, each as its left and right bound.
    std::int32_t lowest = 0;
    bool ascending = false;
    bool is_net = false;
    bool temporary = false; ///< It matters only if something reads a value left in it.
    bool pulled_up = false;
    bool is_signed = false;
    std::vector<Dimension> packed; ///< The packed dimensions.
};

struct ScopeNote {
    std::string path;
    std::string module;
    Place place;
    std::map<std::string, std::string> texts; ///< The string parameters of a built-in module.
};

/// Text, and then a value if there is a specifier.
struct FormatPart {
    std::string text;
    std::string specifier;

    bool operator==(const FormatPart&) const = default;
};

enum class SiteKind : std::uint8_t {
    print,
    strobe, ///< A print that waits for the assignments of its clock edge.
    cover,
    process_begin, ///< Its values are the asynchronous controls, active high, the strongest first.
    process_end,
    load, ///< It comes in order with the other initial assignments.
};

/// Initial contents that go round Yosys, which needs seconds for each megabit.
struct Load {
    /// `count` entries from an address up, all with the same binary digits. An `x` leaves its bit as it is.
    struct Run {
        std::int64_t address = 0;
        std::uint64_t count = 1;
        std::string digits;
    };

    std::string memory;
    std::vector<Run> runs;
};

/// A statement that became `$display("replay$siteNUMBER", PATH, VALUES...)`, where PATH is the text of `%m`.
struct Site {
    SiteKind kind = SiteKind::print;
    Place place;
    std::vector<FormatPart> format;
    Ending ending = Ending::none;
    std::string reason;
    Load load;
};

struct Notes {
    std::vector<Place> lines; ///< Where each line of the rewritten file came from.
    std::vector<ScopeNote> scopes;
    std::map<std::string, VariableNote> variables; ///< By dotted name below the top module.
    std::vector<Site> sites;
    std::vector<std::string> warnings;
    std::vector<std::string> files_read;
    std::uint64_t unroll_limit = 0;
};

void write_sources(const std::filesystem::path& folder, const Sources& sources);
Sources read_sources(const std::filesystem::path& folder);
void write_notes(const std::filesystem::path& folder, const Notes& notes);
Notes read_notes(const std::filesystem::path& folder);

/// "a.b", or either alone if the other is empty.
inline std::string join_path(const std::string& outer, std::string_view inner) {
    return outer + (outer.empty() || inner.empty() ? "" : ".") + std::string(inner);
}

constexpr std::uint64_t power_of_ten(int exponent) { return exponent <= 0 ? 1 : 10 * power_of_ten(exponent - 1); }

} // namespace replay
