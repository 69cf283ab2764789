#include "models/rtl/harness_guess.hpp"

#include "design/netlist/boundary.hpp"

#include <algorithm>
#include <set>

namespace replay {
namespace {

/// The registers that an edge's net follows from.
std::set<std::string_view> clock_sources(const PlacedDesign& design) {
    const Netlist& netlist = design.netlist;
    std::vector<bool> is_source(netlist.cells.size());
    for (const NetId net : design.domains.nets) is_source[index_of(net)] = true;
    for (const Processes::Sense& sense :
         netlist.processes ? netlist.processes->senses : std::vector<Processes::Sense>())
        is_source[index_of(sense.net)] = true;
    std::set<std::string_view> names;
    for (std::size_t i = netlist.cells.size(); i-- > 0;) {
        if (!is_source[i]) continue;
        const Cell& cell = netlist.cells[i];
        for (const NetId argument : cell.args) is_source[index_of(argument)] = true;
        if (cell.op == Op::state) names.insert(netlist.registers[cell.index].name);
    }
    return names;
}

} // namespace

void guess_harness_inputs(const PlacedDesign& design, std::span<Word> lane) {
    const std::set<std::string_view> sources = clock_sources(design);
    for (const HarnessPin& pin : design.netlist.boundary->setup.inputs) {
        std::string name = pin.name;
        std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
        const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
        const bool is_reset = has("rst") || has("reset");
        const bool is_low = std::ranges::any_of(std::array{"tn", "t_n", "t_l", "t_b", "nr", "n_r"}, has);
        const bool is_clock = !is_reset && sources.contains(pin.name) && !name.starts_with('$');
        const std::uint64_t bit = (harness_word::inputs - 1) * word_bits + 8 * pin.offset;
        const auto raise = [&](const char* entry) {
            const Element* const element = design.map.layout->find(entry);
            if (element != nullptr && bit < element->width)
                lane[element->offset + bit / word_bits] |= Word{1} << bit % word_bits;
        };
        if (pin.width == 1 && (is_clock || (is_reset && is_low))) raise("$host.odd");
        if (pin.width == 1 && is_reset && is_low) raise("$host.even");
    }
}

} // namespace replay
