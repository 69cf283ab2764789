#include "models/rtl/adopted_images.hpp"

#include "design/netlist/reserved_names.hpp"
#include "runtime/interp/interpreter.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

#include "models/rtl/carried_threads.hpp"
#include "models/rtl/explain/explained.hpp"
#include <algorithm>
#include <map>

namespace replay {
namespace {

const InputRing* find_ring(const Netlist& netlist, std::string_view name) {
    const auto found = std::ranges::find(netlist.input_rings, name, &InputRing::name);
    return found == netlist.input_rings.end() ? nullptr : &*found;
}

/// Edits move lines, so a site is known by what it says, and among its equals by its order.
std::optional<Word> matching_cause(std::span<const EndSite> sites, std::span<const EndSite> earlier,
                                   const EndSite& wanted) {
    for (const bool by_text : {true, false}) {
        const auto equals_in = [&](std::span<const EndSite> side) {
            std::vector<Word> causes;
            for (const EndSite& site : side) {
                if (site.status == wanted.status && site.report.reason == wanted.report.reason &&
                    site.report.scope == wanted.report.scope && (!by_text || site.text == wanted.text))
                    causes.push_back(site.cause);
            }
            return causes;
        };
        const std::vector<Word> before = equals_in(earlier);
        const std::vector<Word> now = equals_in(sites);
        if (before.size() == now.size()) return now[std::ranges::find(before, wanted.cause) - before.begin()];
    }
    return std::nullopt;
}

Word translated_cause(const Model& model, const Model& earlier, ConstImage image) {
    const std::vector<EndSite> before = earlier.outputs().end_sites();
    const auto site = std::ranges::find_if(before, [&](const EndSite& one) {
        return one.status == status_of(image) && one.cause == image[image_word::cause];
    });
    if (site != before.end()) {
        if (const std::optional<Word> cause = matching_cause(model.outputs().end_sites(), before, *site)) return *cause;
    }
    if (status_of(image) == Status::unsettled) return UINT32_MAX; // It then names no signals.
    const EndReport report = earlier.outputs().explain_end(image);
    throw Error("instance {} ended in cycle {}, by {} at {}, which has no match in the new design; fork at that cycle "
                "or before, or fork another instance alone",
                instance_of(image), cycle_of(image).value - 1, report.reason, report.source);
}

void translate_causes(const Model& model, Images& images, const Model& earlier) {
    std::map<std::pair<Status, Word>, Word> causes;
    for (std::size_t i = 0; i < images.size(); ++i) {
        const Image image = images[i];
        if (status_of(image) == Status::running) continue;
        const auto [cause, is_new] = causes.try_emplace({status_of(image), image[image_word::cause]});
        if (is_new) cause->second = translated_cause(model, earlier, image);
        image[image_word::cause] = cause->second;
    }
}

/// A position in an input ring counts the preset entries and then the live ones, so it moves with their number.
void move_cursors(const PlacedDesign& design, Images& images, const ModelInputs& earlier) {
    const Netlist& netlist = design.netlist;
    for (const Cell& cell : netlist.cells) {
        if (cell.op != Op::receive || netlist.cell(cell.args[0]).op != Op::state) continue;
        const InputRing& ring = netlist.input_rings[cell.index];
        const std::optional<std::uint32_t> before = earlier.find_ring(ring.name);
        if (!before) continue;
        const auto had = static_cast<Word>(earlier.rings[*before].preset.size());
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

void translate_images(const PlacedDesign& design, const Model& model, Images& images, const Model& earlier) {
    if (earlier.kind() != model.kind())
        throw Error("a model of the kind '{}' cannot be carried into a design", earlier.kind());
    require_same_threads(design.netlist, earlier.explainer()->subject().design.netlist, cycle_of(images[0]));
    translate_causes(model, images, earlier);
    move_cursors(design, images, earlier.inputs());
}

void redraw_inputs(const PlacedDesign& design, Images& images) {
    constexpr std::size_t least_share = 256;
    const std::size_t shares = std::clamp<std::size_t>(images.size() / least_share, 1, usable_cores());
    parallel_for(shares, static_cast<unsigned>(shares), [&](std::size_t share, unsigned) {
        interp::Interpreter interpreter(design);
        for (std::size_t i = share * images.size() / shares; i < (share + 1) * images.size() / shares; ++i) {
            if (status_of(images[i]) != Status::running) continue;
            // What a harness has set is state, and follows from nothing else.
            const bool has_harness = find_ring(design.netlist, inputs_stream) != nullptr;
            if (!has_harness) rewind_inputs(design, images[i]);
            interpreter.bind(images[i], {});
            if (!has_harness) interpreter.take_inputs();
            interpreter.settle_levels();
        }
    });
}

} // namespace replay
