#include "hosts/harness/variables.hpp"

#include "design/netlist/boundary.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace replay {

std::uint32_t HarnessVariable::element_bytes() const { return HarnessPin{.width = width}.bytes(); }

std::uint64_t HarnessVariable::bytes() const {
    return std::reduce(extents.begin(), extents.end(), std::uint64_t{element_bytes()}, std::multiplies());
}

std::optional<HarnessVariable> find_variable(const SignalTable& table, std::string_view name) {
    HarnessVariable variable{.name = std::string(name)};
    const std::string start = variable.name + '[';
    std::map<std::vector<std::int64_t>, std::uint32_t> elements;
    for (auto one = std::ranges::lower_bound(table.signals, start, {}, &Element::name);
         one != table.signals.end() && one->name.starts_with(start); ++one)
        if (IndexedName parts = split_indices(one->name); parts.array == name)
            elements.emplace(std::move(parts.indices), one - table.signals.begin());
    if (const Element* whole = find_element(table.signals, name); elements.empty() && whole != nullptr)
        elements.emplace(std::vector<std::int64_t>(), whole - table.signals.data());
    if (elements.empty()) return {};

    const auto& [lowest, index] = *elements.begin();
    const Element& first = table.signals[index];
    if (!is_plain(first.type) && kind_of(first.type) != DataType::Kind::real) return {};
    if (first.depth != 0 && (!lowest.empty() || !std::ranges::all_of(first.dimensions, &Dimension::packed))) return {};
    variable.width = first.width;
    variable.is_real = kind_of(first.type) == DataType::Kind::real;
    if (elements.rbegin()->first.size() != lowest.size()) return {};
    for (std::size_t i = 0; i < lowest.size(); ++i)
        variable.extents.push_back(static_cast<std::uint64_t>(elements.rbegin()->first[i] - lowest[i] + 1));
    if (variable.bytes() != elements.size() * variable.element_bytes()) return {};
    if (first.depth != 0) variable.extents = {first.depth};
    for (const auto& [indices, signal] : elements) variable.signals.push_back(signal);
    return variable;
}

std::vector<HarnessVariable> all_variables(const SignalTable& table) {
    std::set<std::string_view> names;
    for (const Element& signal : table.signals)
        if (signal.name.find('$') == std::string::npos) names.insert(split_indices(signal.name).array);
    std::vector<HarnessVariable> all;
    for (const std::string_view name : names)
        if (std::optional<HarnessVariable> variable = find_variable(table, name)) all.push_back(*std::move(variable));
    return all;
}

} // namespace replay
