#pragma once

#include "support/bits.hpp"
#include "support/error.hpp"
#include "support/text/input_file.hpp"
#include "support/text/source_line.hpp"

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

namespace replay {

/// A value from a configuration file, which knows where it stands. Each accessor throws Error, with the place, when the
/// value is not what it asks for.
struct Setting {
    enum class Kind : std::uint8_t { text, integer, real, boolean, list, table, date };

    Kind kind = Kind::table;
    std::string key; ///< An item of a list has the list's key.
    SourceLine place;
    std::filesystem::path folder; ///< Where its paths start.
    std::string literal;          ///< Any single value as text.
    std::int64_t number = 0;      ///< An integer or a boolean.
    std::vector<Setting> children;
    /// Hears of each path that is taken from this value. It may be empty.
    std::function<void(const std::filesystem::path&)> on_read;

    template <typename... Args>
    [[noreturn]] void fail(std::format_string<Args...> text, Args&&... args) const {
        throw Error("{}: {}", place, std::vformat(text.get(), std::make_format_args(args...)));
    }

    /// The members of a table.
    const std::vector<Setting>& members() const;
    /// Refuses a table that has any other key.
    void allow(std::span<const std::string_view> keys) const;
    void allow(std::initializer_list<std::string_view> keys) const { allow(std::span(keys.begin(), keys.size())); }
    const Setting* find(std::string_view name) const;
    const Setting& at(std::string_view name) const;
    /// The items of a list, or any other value as a list of one.
    std::span<const Setting> items() const;
    /// The items of a member, which may be absent.
    std::span<const Setting> items(std::string_view name) const;

    const std::string& text() const;
    /// Text with each ${NAME} replaced from the environment.
    std::string expanded() const;
    std::filesystem::path path() const;
    /// The bytes of the file at path().
    std::string file_bytes(const InputKind& expected) const;
    /// Its text, without a byte-order mark.
    std::string file_text(const InputKind& expected) const;
    std::uint64_t integer(std::uint64_t least, std::uint64_t most) const;
    std::uint64_t integer_or(std::string_view name, std::uint64_t absent, std::uint64_t least,
                             std::uint64_t most) const;
    bool boolean_or(std::string_view name, bool absent) const;
    /// An integer, a boolean, or text such as "0xff" or "128'hff", which must fit the width.
    Bits constant(std::uint32_t width) const;
    /// "7.5ns" and the like. A bare number is in nanoseconds.
    std::uint64_t femtoseconds() const;
};

/// The top table of a TOML file.
Setting read_toml(const std::filesystem::path& file, const decltype(Setting::on_read)& on_read);

} // namespace replay
