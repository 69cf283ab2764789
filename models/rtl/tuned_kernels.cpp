#include "models/rtl/tuned_kernels.hpp"

#include "design/file/design_file.hpp"
#include "kernels/lower/lower.hpp"
#include "kernels/page_tables.hpp"
#include "models/rtl/initial_images.hpp"
#include "runtime/cache/compile_cache.hpp"
#include "support/installation.hpp"

#include <filesystem>

namespace replay {
namespace {

/// A smaller design is generated sooner than it is looked up.
constexpr std::size_t least_kept_cells = 300;

/// Where plusargs and files shape the first image, its profile would give each run other code to compile.
bool is_kept(const Netlist& netlist) { return netlist.cells.size() >= least_kept_cells || netlist.processes; }

/// Any build of this program may generate other code, and lay out an entry in another way.
std::string recipe_of(const TunedKernels& kernels) {
    const std::filesystem::path& program = own_binary();
    const PlacedDesign& design = *kernels.design;
    std::string text = std::format(
        "source {} {} {} {} {} {} {} {}", file_size(program), last_write_time(program).time_since_epoch().count(),
        code_digest(design.netlist).hex(), design.tracks_outputs, design.watched ? index_of(*design.watched) + 1 : 0,
        kernels.keep_tables, kernels.target.most_whole, kernels.target.part_size);
    text += std::format(" {} {}", design.domains.round_limit, design.domains.pass_limit);
    for (const std::uint32_t element : kernels.tracked) text += std::format(" {}", element);
    return text;
}

/// Shows `field` all that a kernel for one lane on a CPU has.
template <typename Field>
void for_each_field(kernels::Kernel& kernel, const Field& field) {
    const auto list = [&](auto& items) {
        std::size_t count = items.size();
        field(std::span(&count, 1));
        items.resize(count);
        field(std::span(items));
    };
    std::size_t units = kernel.units.size();
    field(std::span(&units, 1));
    kernel.units.resize(units);
    for (std::string& unit : kernel.units) list(unit);
    list(kernel.rom);
    list(kernel.tables);
    field(std::span(&kernel.lane_words, 1));
    field(std::span(&kernel.ring_words_per_cycle, 1));
    field(std::span(&kernel.slots_per_cycle, 1));
    field(std::span(&kernel.kept_words, 1));
    field(std::span(&kernel.is_large, 1));
    field(std::span(&kernel.follows_activity, 1));
}

} // namespace

kernels::Kernel TunedKernels::first() const {
    const auto make = [&] {
        const Images start = InitialImages(*design).make(0, Init::zero, 0, 1);
        return tuned_to(kernels::lane_to_profile(start.layout(), start[0]));
    };
    if (!is_kept(design->netlist)) return make();
    const std::string entry = compile_cache::get(recipe_of(*this), [&] {
        kernels::Kernel kernel = make();
        std::string bytes;
        for_each_field(
            kernel, [&](auto items) { bytes.append(reinterpret_cast<const char*>(items.data()), items.size_bytes()); });
        return bytes;
    });
    kernels::Kernel kernel;
    std::size_t position = 0;
    for_each_field(kernel, [&](auto items) {
        position += entry.copy(reinterpret_cast<char*>(items.data()), items.size_bytes(), position);
    });
    return kernel;
}

bool TunedKernels::has_first() const { return !is_kept(design->netlist) || compile_cache::has(recipe_of(*this)); }

kernels::Kernel TunedKernels::tuned_to(std::span<const Word> image) const {
    std::vector<Word> lane(image.begin(), image.end());
    return kernels::generate(kernels::lower(*design, tracked, keep_tables), target,
                             [&](const kernels::Program& program) { return kernels::take_profile(program, lane); });
}

Retuning TunedKernels::retuning(const kernels::Kernel& kernel) const {
    constexpr double seconds_per_byte = 6e-6;
    double seconds = 0;
    for (const std::string& unit : kernel.units) seconds += static_cast<double>(unit.size()) * seconds_per_byte;
    return {.make = [kernels = *this](std::span<const Word> image) { return kernels.tuned_to(image); },
            .seconds = seconds};
}

} // namespace replay
