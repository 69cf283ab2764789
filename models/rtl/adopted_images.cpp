#include "models/rtl/adopted_images.hpp"

#include "design/netlist/reserved_names.hpp"
#include "runtime/interp/interpreter.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

#include <algorithm>
#include <map>

namespace replay {
namespace {

const InputRing* find_ring(const Netlist& netlist, std::string_view name) {
    const auto found = std::ranges::find(netlist.input_rings, name, &InputRing::name);
    return found == netlist.input_rings.end() ? nullptr : &*found;
}

/// Edits move lines, so a site is known by what it says, and among its equals by its order.
std::optional<Word> matching_site(const Netlist& netlist, const Netlist& earlier, Word site) {
    const Emit& wanted = earlier.emits.at(site);
    for (const bool by_text : {true, false}) {
        const auto equals_in = [&](const Netlist& side) {
            std::vector<Word> sites;
            for (Word i = 0; i < side.emits.size(); ++i) {
                const Emit& emit = side.emits[i];
                if (emit.ending == wanted.ending && emit.reason == wanted.reason &&
                    side.scopes[emit.origin.scope].path == earlier.scopes[wanted.origin.scope].path &&
                    (!by_text || emit.format == wanted.format))
                    sites.push_back(i);
            }
            return sites;
        };
        const std::vector<Word> before = equals_in(earlier);
        const std::vector<Word> now = equals_in(netlist);
        if (before.size() == now.size()) return now[std::ranges::find(before, site) - before.begin()];
    }
    return std::nullopt;
}

Word matching_cause(const Netlist& netlist, const Netlist& earlier, ConstImage image) {
    const Word cause = image[image_word::cause];
    if (status_of(image) == Status::unsettled) {
        if (cause >= earlier.registers.size()) return UINT32_MAX;
        const auto found = std::ranges::find(netlist.registers, earlier.registers[cause].name, &Register::name);
        return found == netlist.registers.end() ? UINT32_MAX : static_cast<Word>(found - netlist.registers.begin());
    }
    if (const std::optional<Word> site = matching_site(netlist, earlier, cause)) return *site;
    const Emit& emit = earlier.emits[cause];
    throw Error("instance {} ended in cycle {}, by {} at {}, which has no match in the new design; fork at that cycle "
                "or before, or fork another instance alone",
                instance_of(image), cycle_of(image).value - 1, emit.reason, earlier.source(emit.origin));
}

void translate_causes(const Netlist& netlist, Images& images, const Netlist& earlier) {
    std::map<std::pair<Status, Word>, Word> causes;
    for (std::size_t i = 0; i < images.size(); ++i) {
        const Image image = images[i];
        if (status_of(image) == Status::running) continue;
        const auto [cause, is_new] = causes.try_emplace({status_of(image), image[image_word::cause]});
        if (is_new) cause->second = matching_cause(netlist, earlier, image);
        image[image_word::cause] = cause->second;
    }
}

/// A position in an input ring counts the preset entries and then the live ones, so it moves with their number.
void move_cursors(const PlacedDesign& design, Images& images, const Netlist& earlier) {
    const Netlist& netlist = design.netlist;
    for (const Cell& cell : netlist.cells) {
        if (cell.op != Op::receive || netlist.cell(cell.args[0]).op != Op::state) continue;
        const InputRing& ring = netlist.input_rings[cell.index];
        const InputRing* before = find_ring(earlier, ring.name);
        if (before == nullptr || before->preset.size() == ring.preset.size()) continue;
        const auto had = static_cast<Word>(before->preset.size());
        const auto has = static_cast<Word>(ring.preset.size());
        const std::size_t offset = design.map.registers[netlist.cell(cell.args[0]).index]->offset;
        for (std::size_t i = 0; i < images.size(); ++i) {
            Word& cursor = images[i][offset];
            cursor = cursor > had ? cursor - had + has : std::min(cursor, has);
        }
    }
}

/// Clears the inputs, and steps a dump back to the entry that is in force, so that taking the inputs gives each the
/// value that it would have after the image's cycles of this design.
void rewind_inputs(const PlacedDesign& design, Image image) {
    for (const Input& input : design.netlist.inputs) {
        const Element& held = *design.map.registers[input.reg];
        std::ranges::fill(image.subspan(held.offset, held.words()), 0);
    }
    const InputRing* dump = find_ring(design.netlist, dump_ring);
    const Element* position = dump == nullptr ? nullptr : design.map.layout->find(dump_position);
    if (position == nullptr) return;
    const Cycle last = std::max(cycle_of(image), Cycle{1}) - 1;
    const auto due = std::ranges::upper_bound(dump->preset, last, {}, &InputEntry::cycle) - dump->preset.begin();
    image[position->offset] = static_cast<Word>(std::max<std::ptrdiff_t>(due, 1) - 1);
}

} // namespace

void adopt_images(const PlacedDesign& design, Images& images, const Netlist& earlier) {
    if (&earlier != &design.netlist) {
        translate_causes(design.netlist, images, earlier);
        move_cursors(design, images, earlier);
    }
    constexpr std::size_t least_share = 256;
    const std::size_t shares = std::clamp<std::size_t>(images.size() / least_share, 1, usable_cores());
    parallel_for(shares, static_cast<unsigned>(shares), [&](std::size_t share, unsigned) {
        interp::Interpreter interpreter(design);
        for (std::size_t i = share * images.size() / shares; i < (share + 1) * images.size() / shares; ++i) {
            if (status_of(images[i]) != Status::running) continue;
            rewind_inputs(design, images[i]);
            interpreter.bind(images[i], {});
            interpreter.take_inputs();
            interpreter.settle_levels();
        }
    });
}

std::vector<std::string> changed_presets(const Netlist& netlist, const Netlist& earlier) {
    std::vector<std::string> names;
    for (const InputRing& ring : netlist.input_rings) {
        const InputRing* before = find_ring(earlier, ring.name);
        if (before != nullptr && before->preset != ring.preset) names.push_back(ring.name);
    }
    return names;
}

} // namespace replay
