#pragma once

#include "design/expression/operators.hpp"
#include "state/image/indexing.hpp"

namespace replay::expression {

/// What is in one pair of brackets after a name, or else a member.
struct Select {
    std::size_t at = 0;
    std::string_view member;
    std::string_view separator; ///< Empty for an index, else ":", "+:" or "-:".
    Typed index;
    std::optional<std::int64_t> known; ///< The index, if it is a constant, as it is before ":".
    std::int64_t second = 0;           ///< The constant after the separator.
};

/// Reads what an expression names. Its errors point into `text`.
class Names {
public:
    Names(Builder& logic, std::string_view text);

    /// `path` is as `show` takes it, and is written at `at`.
    Typed read(const std::string& path, std::size_t at, std::span<const Select> selects);
    /// Whether what follows it after a dot is a member, as opposed to a name in a scope.
    bool has_members(const std::string& path) const;
    /// Whether it names a value of some enum, and no signal.
    bool is_enumerator(const std::string& path) const;
    /// Enums may give one name different values. That of `preferred`, which may be null, then counts.
    Typed read_enumerator(const std::string& path, std::size_t at, const DataType* preferred);

private:
    struct Named {
        enum class Kind : std::uint8_t { signal, reg, memory } kind;
        std::uint32_t index;
    };
    /// The indices of an unpacked array that is no memory, and so has a signal for each entry.
    std::vector<std::int64_t> entries_of(const std::string& path) const;
    Typed read_array(const std::string& path, std::size_t at, std::span<const Select> selects,
                     std::span<const std::int64_t> entries);
    Typed read_memory(std::uint32_t index, std::size_t at, std::span<const Select> selects);
    Typed read_within(const std::string& path, Typed value, BitNumbering numbering,
                      std::span<const Dimension> dimensions, std::span<const Select> selects);
    /// The first select is of a string or a container.
    Typed read_contents(const std::string& path, Typed holder, std::span<const Select> selects);
    NetId read_moving(NetId whole, const Axis& elements, const Select& select);
    /// Calls `work`, and makes its error point to `at`.
    template <typename Work>
    auto pointing(std::size_t at, const Work& work) const;
    [[noreturn]] void fail_to_find(const std::string& path, std::size_t at) const;

    Builder& logic_;
    const Netlist& netlist_;
    std::string_view text_;
    std::map<std::string_view, Named> named_;
    std::multimap<std::string_view, std::pair<const DataType*, const Bits*>> enumerators_;
};

} // namespace replay::expression
