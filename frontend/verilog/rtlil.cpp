#include "frontend/verilog/rtlil.hpp"

#include "support/error.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace replay::rtlil {
namespace {

std::int64_t leading_number(std::string_view text) {
    std::int64_t value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
}

/// Removes and returns what comes before the separator.
std::string_view cut(std::string_view& text, char separator) {
    const std::string_view head = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(text.size(), head.size() + 1));
    return head;
}

std::string unquote(std::string_view text) {
    std::string result;
    for (std::size_t at = 1; at + 1 < text.size(); ++at) {
        if (text[at] == '\\') ++at;
        result += text[at];
    }
    return result;
}

/// An `hdlname` has spaces between its levels, and `$` and a number for a block with no name.
std::string dotted(std::string_view levels) {
    std::string name;
    while (!levels.empty()) {
        const std::string_view level = cut(levels, ' ');
        if (level.starts_with('$') && !levels.empty()) continue;
        name.append(name.empty() ? "" : ".").append(level);
    }
    return name;
}

Sig constant(std::string_view word) {
    Sig bits;
    const std::int64_t number = leading_number(word);
    if (word.find('\'') == std::string_view::npos) {
        for (int bit = 0; bit < 32; ++bit) bits.push_back(static_cast<Bit>((number >> bit) & 1));
        return bits;
    }
    for (auto digit = word.rbegin(); *digit != '\'' && *digit != 's'; ++digit)
        bits.push_back(*digit == '0' ? zero : *digit == '1' ? one : *digit == 'z' ? floating : unknown);
    bits.resize(static_cast<std::size_t>(number), bits.empty() ? unknown : bits.back());
    return bits;
}

class Parser {
public:
    Module read(std::string_view text) {
        while (!text.empty()) {
            line_ = cut(text, '\n');
            line_.remove_prefix(std::min(line_.find_first_not_of(' '), line_.size()));
            statement(word());
        }
        return std::move(module_);
    }

private:
    struct Attributes {
        std::string name;
        std::uint32_t line = 0;
        Sig initial;
    };

    std::string_view word() { return cut(line_, ' '); }

    void statement(std::string_view keyword) {
        if (keyword == "attribute") return attribute(word());
        if (keyword == "wire")
            wire();
        else if (keyword == "memory")
            memory();
        else if (keyword == "cell")
            module_.cells.push_back({.type = word(), .name = word(), .line = attributes_.line});
        else if (keyword == "parameter" && in_cell_)
            parameter();
        else if (keyword == "connect")
            connect();
        else if (keyword == "process")
            throw Error("Yosys left a process in the design: {}", line_);
        in_cell_ = keyword == "cell" || (in_cell_ && keyword != "end");
        attributes_ = {};
    }

    void attribute(std::string_view name) {
        if (name == "\\hdlname") attributes_.name = dotted(unquote(line_));
        if (name == "\\init") attributes_.initial = constant(line_);
        if (name == "\\src")
            attributes_.line = static_cast<std::uint32_t>(leading_number(line_.substr(line_.find(':') + 1)));
    }

    /// Blocks that have no name may declare the same name twice.
    std::string unique_name() {
        const std::uint32_t repeat = attributes_.name.empty() ? 0 : names_[attributes_.name]++;
        return repeat == 0 ? attributes_.name : std::format("{}${}", attributes_.name, repeat);
    }

    void wire() {
        Wire wire{.name = unique_name(), .first = module_.bit_count, .initial = attributes_.initial};
        std::string_view option = word();
        for (; !line_.empty(); option = word()) {
            if (option == "width") wire.width = static_cast<std::uint32_t>(leading_number(word()));
            if (option == "input" || option == "output" || option == "inout") wire.direction = option;
        }
        if (wire.width == 0) return;
        module_.bit_count += wire.width;
        wires_[option] = module_.wires.size();
        module_.wires.push_back(std::move(wire));
    }

    void memory() {
        Memory memory{.name = unique_name()};
        std::string_view option = word();
        for (; !line_.empty(); option = word()) {
            if (option == "width") memory.width = static_cast<std::uint32_t>(leading_number(word()));
            if (option == "size") memory.size = static_cast<std::uint64_t>(leading_number(word()));
            if (option == "offset") memory.offset = leading_number(word());
        }
        module_.memories[std::string(option)] = std::move(memory);
    }

    void parameter() {
        std::string_view name = word();
        while (!name.starts_with('\\')) name = word();
        module_.cells.back().parameters.emplace_back(name.substr(1), line_);
    }

    void connect() {
        if (in_cell_) {
            const std::string_view name = word().substr(1);
            module_.cells.back().ports.emplace_back(name, signal());
        } else {
            Sig left = signal();
            module_.connections.emplace_back(std::move(left), signal());
        }
    }

    Sig signal() {
        const std::string_view first = word();
        if (first == "{") return concatenation();
        if (!first.starts_with('\\') && !first.starts_with('$')) return constant(first);
        const auto found = wires_.find(first);
        if (found == wires_.end()) return {};
        const Wire& wire = module_.wires[found->second];
        if (!line_.starts_with('[')) return wire.bits();
        const std::string_view range = word().substr(1);
        const auto high = static_cast<std::uint32_t>(leading_number(range));
        const auto low = static_cast<std::uint32_t>(leading_number(range.substr(range.find(':') + 1)));
        return bit_range(wire.first + low, high - low + 1);
    }

    Sig concatenation() {
        Sig bits;
        while (!line_.empty() && !line_.starts_with('}')) {
            const Sig part = signal();
            bits.insert(bits.end(), part.rbegin(), part.rend());
        }
        word();
        std::ranges::reverse(bits);
        return bits;
    }

    Module module_;
    std::unordered_map<std::string_view, std::size_t> wires_;
    std::unordered_map<std::string, std::uint32_t> names_;
    std::string_view line_;
    Attributes attributes_;
    bool in_cell_ = false;
};

} // namespace

Sig bit_range(Bit first, std::uint32_t width) {
    Sig bits(width);
    std::iota(bits.begin(), bits.end(), first);
    return bits;
}

std::string_view Cell::parameter(std::string_view name) const {
    for (const auto& [key, value] : parameters)
        if (key == name) return value;
    return {};
}

SigView Cell::port(std::string_view name) const {
    for (const auto& [key, bits] : ports)
        if (key == name) return bits;
    return {};
}

std::string Cell::memory() const { return unquote(parameter("MEMID")); }

Module parse(std::string_view text) { return Parser().read(text); }

} // namespace replay::rtlil
