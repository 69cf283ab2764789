#include "models/rtl/tuned_kernels.hpp"

#include "design/file/design_file.hpp"
#include "design/netlist/boundary.hpp"
#include "kernels/jit/native_kernel.hpp"
#include "kernels/lower/lower.hpp"
#include "kernels/page_tables.hpp"
#include "models/rtl/harness_guess.hpp"
#include "models/rtl/initial_images.hpp"
#include "support/compile_cache.hpp"
#include "support/installation.hpp"

#include <chrono>
#include <filesystem>

namespace replay {
namespace {

/// Any build of this program may generate other code, and lay out an entry in another way.
std::string recipe_of(const TunedKernels& kernels) {
    const std::filesystem::path& program = own_binary();
    const PlacedDesign& design = *kernels.design;
    std::string text = std::format(
        "native {} {} {} {} {} {}", file_size(program), last_write_time(program).time_since_epoch().count(),
        code_digest(design.netlist).hex(), design.tracks_outputs, design.watched ? index_of(*design.watched) + 1 : 0,
        kernels.keep_tables && !design.netlist.tables.empty());
    text += std::format(" {} {}", design.domains.round_limit, design.domains.pass_limit);
    for (const std::uint32_t element : kernels.tracked) text += std::format(" {}", element);
    return text;
}

std::string recipe_of(const TunedKernels& kernels, const kernels::Target& target) {
    std::string text = std::format("{} source {} {}", recipe_of(kernels), target.most_whole, target.part_size);
    for (const std::string_view file : target.dialect) text += std::format(" {}", file);
    return text;
}

bool has_harness(const PlacedDesign& design) {
    return design.netlist.boundary && design.netlist.boundary->setup.driver == HostDriver::harness;
}

std::vector<std::vector<Word>> lanes_for_trial(const PlacedDesign& design, const std::function<Images()>& moments) {
    const Images images = moments ? moments() : InitialImages(design).make(0, Init::zero, 0, 1);
    std::vector<std::vector<Word>> lanes;
    for (std::size_t i = 0; i < images.size(); ++i)
        lanes.push_back(kernels::lane_to_profile(images.layout(), images[i]));
    if (has_harness(design) && cycle_of(lanes[0]) == Cycle{}) guess_harness_inputs(design, lanes[0]);
    return lanes;
}

/// Shows `field` all that such a kernel has.
template <typename Field>
void for_each_field(kernels::Kernel& kernel, const Field& field) {
    const auto list = [&](auto& items) {
        std::size_t count = items.size();
        field(std::span(&count, 1));
        items.resize(count);
        field(std::span(items));
    };
    if (kernel.native) {
        list(kernel.native->bytes);
        kernels::TeamWiring& team = kernel.native->team;
        list(team.members);
        list(team.outputs);
        list(team.routes);
        list(team.inputs);
        list(team.wakes);
        field(std::span(&team.stop, 1));
        field(std::span(&kernel.native->shape, 1));
    } else {
        std::size_t units = kernel.units.size();
        field(std::span(&units, 1));
        kernel.units.resize(units);
        for (std::string& unit : kernel.units) list(unit);
        field(std::span(&kernel.group, 1));
        field(std::span(&kernel.block, 1));
        field(std::span(&kernel.is_large, 1));
    }
    list(kernel.rom);
    list(kernel.tables);
    field(std::span(&kernel.lane_words, 1));
    field(std::span(&kernel.ring_words_per_cycle, 1));
    field(std::span(&kernel.slots_per_cycle, 1));
    field(std::span(&kernel.kept_words, 1));
}

std::string entry_of(kernels::Kernel kernel) {
    std::string bytes;
    for_each_field(kernel,
                   [&](auto items) { bytes.append(reinterpret_cast<const char*>(items.data()), items.size_bytes()); });
    return bytes;
}

/// `kernel` is an empty one of the right kind.
kernels::Kernel filled_from(const std::string& entry, const PlacedDesign& design, kernels::Kernel kernel) {
    std::size_t position = 0;
    for_each_field(kernel, [&](auto items) {
        position += entry.copy(reinterpret_cast<char*>(items.data()), items.size_bytes(), position);
    });
    kernels::put_read_only_memories(design, kernel.rom);
    return kernel;
}

} // namespace

kernels::Kernel TunedKernels::first(const std::function<Images()>& moments) const {
    const auto make = [&] {
        std::vector<std::vector<Word>> lanes = lanes_for_trial(*design, moments);
        const bool is_glance = lanes.size() == 1;
        return entry_of(tuned_to(std::move(lanes), is_glance));
    };
    return filled_from(compile_cache::get(recipe_of(*this), make), *design, {.native = kernels::Native()});
}

kernels::Kernel TunedKernels::source_for(const kernels::Target& target, const std::function<Images()>& moments) const {
    std::vector<std::vector<Word>> lanes;
    const kernels::Profiler profiler = [&](const kernels::Program& program) {
        if (lanes.empty()) lanes = lanes_for_trial(*design, moments);
        return take_profile(program, lanes, false);
    };
    const auto make = [&] {
        return entry_of(kernels::generate(kernels::lower(*design, tracked, keep_tables), target, profiler));
    };
    return filled_from(compile_cache::get(recipe_of(*this, target), make), *design, {});
}

bool TunedKernels::has_source_for(const kernels::Target& target) const {
    return compile_cache::has(recipe_of(*this, target));
}

bool TunedKernels::has_first() const { return compile_cache::has(recipe_of(*this)); }

kernels::Kernel TunedKernels::tuned_to(std::vector<std::vector<Word>> lanes, bool is_glance,
                                       const kernels::TeamOrder& team) const {
    const auto start = std::chrono::steady_clock::now();
    kernels::Kernel kernel = kernels::generate_native(
        kernels::lower_for_one_lane(*design, tracked, keep_tables),
        [&](const kernels::Program& program) { return take_profile(program, lanes, is_glance); }, team);
    kernel.native->shape.is_tuned = !is_glance;
    kernel.native->shape.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return kernel;
}

Retuning TunedKernels::retuning() const {
    return {
        .make = [kernels = *this](std::vector<std::vector<Word>> lanes,
                                  kernels::TeamOrder team) { return kernels.tuned_to(std::move(lanes), false, team); },
        .keep = [kernels = *this](
                    const kernels::Kernel& kernel) { compile_cache::put(recipe_of(kernels), entry_of(kernel)); },
        .has_guessed = has_harness(*design)};
}

} // namespace replay
