#include "design/netlist/boundary.hpp"

#include "support/digest.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <format>

namespace replay {
namespace {

using DpiKind = DpiType::Kind;

constexpr std::uint32_t widest_pin = 1U << 24;

/// The rows that the first type takes, or 0. It adds that type's leaves, each a word at least, to `words`.
std::size_t count_rows(DpiTypes rows, unsigned depth, std::uint64_t& words) {
    constexpr unsigned deepest = 64;
    constexpr std::uint64_t most_words = 1U << 28;
    if (rows.empty() || depth > deepest) return 0;
    const auto [kind, size] = rows[0];
    if (kind < DpiKind::array) {
        words += 1 + size / 32;
        if (kind == DpiKind::signed_integer || kind == DpiKind::unsigned_integer)
            return std::has_single_bit(size) && size >= 8 && size <= 64 ? 1 : 0;
        if (kind >= DpiKind::bit_vector) return size > 0 && size <= widest_pin ? 1 : 0;
        return kind != DpiKind::none && size == 0 ? 1 : 0;
    }
    if (kind == DpiKind::open_array) {
        if (depth > 0 || size > deepest || rows.size() < 2) return 0;
        if (rows[1] == DpiType{DpiKind::bit_vector} || rows[1] == DpiType{DpiKind::logic_vector}) return 2;
    } else if (kind > DpiKind::open_array || size == 0) {
        return 0;
    }
    std::size_t used = 1;
    std::uint64_t inner = 0;
    for (std::uint32_t part = 0; part < (kind == DpiKind::structure ? size : 1); ++part) {
        const std::size_t more = count_rows(rows.subspan(used), depth + 1, inner);
        if (more == 0 || inner > most_words) return 0;
        used += more;
    }
    words += kind == DpiKind::array ? inner * size : inner;
    return words <= most_words ? used : 0;
}

bool is_c_name(std::string_view name) {
    const auto is_letter = [](char c) { return c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z'); };
    return !name.empty() && is_letter(name[0]) &&
           std::ranges::all_of(name, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
}

bool is_valid_routine(const DpiRoutine& routine) {
    const auto is_whole = [&](const DpiArgument& argument) {
        return !argument.type.empty() && first_type(argument.type).size() == argument.type.size() &&
               !(routine.is_export && argument.type[0].kind == DpiKind::open_array);
    };
    const DpiType result = routine.result;
    return is_c_name(routine.name) && std::ranges::all_of(routine.arguments, is_whole) &&
           (result == DpiType{} || (!first_type({&result, 1}).empty() && result.kind <= DpiKind::bit_vector &&
                                    !routine.is_task && (result.kind != DpiKind::bit_vector || result.size <= 32)));
}

} // namespace

DpiTypes first_type(DpiTypes rows) {
    std::uint64_t words = 0;
    return rows.first(count_rows(rows, 0, words));
}

std::uint64_t DpiRoutine::key() const {
    std::string text =
        std::format("{} {} {} {} {}", name, is_task, is_context, static_cast<int>(result.kind), result.size);
    for (const DpiArgument& argument : arguments) {
        text += std::format(", {} {}", argument.is_read, argument.is_written);
        for (const DpiType& row : argument.type) text += std::format(" {} {}", static_cast<int>(row.kind), row.size);
    }
    return Digest::of(text).low;
}

std::uint64_t scope_key(std::string_view scope) { return Digest::of(scope).low; }

std::uint64_t export_key(const DpiRoutine& routine, std::string_view scope) { return routine.key() + scope_key(scope); }

std::uint32_t HarnessPin::bytes() const { return width > 64 ? (width + 31) / 32 * 4 : std::bit_ceil((width + 7) / 8); }

std::uint32_t block_words(std::span<const HarnessPin> pins) {
    std::uint32_t end = 0;
    for (const HarnessPin& pin : pins) end = std::max(end, pin.offset + pin.bytes());
    return (end + 3) / 4;
}

IndexedName split_indices(std::string_view name) {
    IndexedName split;
    for (std::size_t open = 0; name.ends_with(']') && (open = name.rfind('[')) != std::string_view::npos;) {
        std::int64_t index = 0;
        const auto [end, failure] = std::from_chars(&name[open + 1], &name.back(), index);
        if (failure != std::errc() || end != &name.back()) break;
        split.indices.insert(split.indices.begin(), index);
        name = name.substr(0, open);
    }
    split.array = name;
    return split;
}

bool is_plain_setting(std::string_view text) {
    const bool is_string = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
    const std::string_view marks = is_string ? "_./-" : "_'.+-";
    if (text.starts_with("\"/") || text.find("..") != std::string_view::npos) return false;
    return std::ranges::all_of(is_string ? text.substr(1, text.size() - 2) : text, [&](unsigned char letter) {
        return std::isalnum(letter) != 0 || marks.find(static_cast<char>(letter)) != std::string_view::npos;
    });
}

static bool is_valid_setup(const HostSetup& setup) {
    const auto is_plain = [](const auto& entry) {
        return is_plain_setting(entry.first) && is_plain_setting(entry.second);
    };
    const auto fits = [](const VpiSlot& slot) {
        return slot.access <= VpiSlot::Access::force && slot.width <= widest_pin &&
               (slot.access == VpiSlot::Access::watch || (slot.width > 0 && slot.count > 0));
    };
    return setup.timescale.find_first_not_of("01munpfs/") == std::string::npos &&
           std::ranges::all_of(setup.reach, fits) && std::ranges::all_of(setup.defines, is_plain) &&
           std::ranges::all_of(setup.parameters, is_plain);
}

bool is_valid(const Boundary& boundary) {
    const auto fits = [](const HarnessPin& pin) {
        return pin.width > 0 && pin.width <= widest_pin && pin.offset <= widest_pin;
    };
    const auto is_export = [&](const Boundary::Export& one) {
        return one.routine < boundary.routines.size() && boundary.routines[one.routine].is_export;
    };
    constexpr std::uint32_t hundred_seconds = 17;
    return boundary.setup.driver <= HostDriver::vpi && std::max(boundary.precision, boundary.unit) <= hundred_seconds &&
           is_valid_setup(boundary.setup) && std::ranges::all_of(boundary.routines, is_valid_routine) &&
           std::ranges::all_of(boundary.exports, is_export) && std::ranges::all_of(boundary.setup.inputs, fits) &&
           std::ranges::all_of(boundary.outputs, fits);
}

} // namespace replay
