#include "kernels/intra/spread.hpp"

#include "kernels/intra/layers.hpp"
#include "kernels/intra/repeat_code.hpp"
#include "kernels/intra/reshape.hpp"

#include <algorithm>
#include <format>

namespace replay {

std::string_view device_source(std::string_view file_name);

namespace kernels {
namespace {

struct TiledRepeats {
    Repeats repeats;
    Tiling tiling;
};

std::optional<TiledRepeats> best_repeats(const Program& program, const Layout& layout, const Room& room,
                                         std::span<const std::uint32_t> team_sizes) {
    std::optional<TiledRepeats> best;
    for (Repeats& repeats : find_repeats(program, layout)) {
        std::optional<Tiling> tiling = find_tiling(repeats, room, team_sizes);
        if (tiling && (!best || tiling->team.nanoseconds < best->tiling.team.nanoseconds))
            best = {std::move(repeats), std::move(*tiling)};
    }
    return best;
}

Team best_team(const Layers& layers, const Room& room, std::span<const std::uint32_t> team_sizes) {
    Team best = layers.team_of(team_sizes[0]);
    for (const std::uint32_t blocks : team_sizes.subspan(1)) {
        if (room.turns(blocks) * 2 * room.barrier_nanoseconds(blocks) > best.nanoseconds) break;
        best = std::min(best, layers.team_of(blocks),
                        [](const Team& a, const Team& b) { return a.nanoseconds < b.nanoseconds; });
    }
    return best;
}

/// Leaves what comes before the cycles and after them. Pruning that would lose what only the cycles read.
Program without_cycle(Program program) {
    const auto count = static_cast<std::uint32_t>(program.code.size());
    program.code.push_back({.code = Code::constant, .flag = true, .possible = 0});
    std::vector<std::uint32_t> order{count};
    bool in_cycle = false;
    for (std::uint32_t i = 0; i < count; ++i) {
        Instruction& instruction = program.code[i];
        if (instruction.code == Code::next_cycle) instruction.args = {Ref{count}};
        if (!in_cycle || instruction.code == Code::constant || instruction.code == Code::next_cycle) order.push_back(i);
        if (instruction.code == Code::cycles || instruction.code == Code::next_cycle) in_cycle = !in_cycle;
    }
    reorder(program, order);
    return program;
}

} // namespace

Kernel spread(Program program, const Layout& layout, const Target& target, const Room& room,
              const SpreadChoice& choice) {
    using Way = SpreadChoice::Way;
    program = promote_memories(std::move(program));
    const std::vector<std::uint32_t> sizes = choice.blocks != 0 ? std::vector{choice.blocks} : room.team_sizes();
    std::optional<TiledRepeats> tiled =
        choice.way == Way::layers ? std::nullopt : best_repeats(program, layout, room, sizes);

    // Layers take long to plan for a large array, and cannot be faster than this.
    const double least_in_layers =
        2'000 + 0.3 * static_cast<double>(cycle_size(program)) * room.lanes / room.processors;
    Team team = tiled ? tiled->tiling.team : Team{.nanoseconds = INFINITY};
    if (std::min(team.nanoseconds, least_in_layers) > choice.most_nanoseconds) return {};
    std::optional<Layers> layers;
    if (!tiled || (choice.way == Way::either && team.nanoseconds > least_in_layers)) {
        const Team in_layers = best_team(layers.emplace(balance(program), room), room, sizes);
        if (tiled && in_layers.nanoseconds < team.nanoseconds) tiled.reset();
        if (!tiled) team = in_layers;
    }
    if (team.nanoseconds > choice.most_nanoseconds) return {};
    if (tiled) layers.emplace(without_cycle(program), room);

    Kernel kernel{.rom = layers->write(team),
                  .ring_words_per_cycle = program.ring_words_per_cycle,
                  .tables = program.tables,
                  .block = team.threads,
                  .slots_per_cycle = program.slots_per_cycle,
                  .rom_start = rom_start};
    Target one_lane = target;
    one_lane.group = 1;
    std::string text = prelude(kernel, one_lane) + std::format("#define BLOCKS {}\n#define CLUSTER {:d}\n", team.blocks,
                                                               room.is_cluster(team.blocks));
    for (const std::string_view file : {"layers.hpp", "team.inc", "layers.inc"}) text += device_source(file);
    if (tiled) {
        text += write_repeats(program, tiled->repeats, tiled->tiling, layers->words(), kernel.rom);
        text += device_source("repeats.inc");
    }
    kernel.units = {text.append(device_source("spread.inc"))};
    kernel.lane_words = layers->words().size();

    const bool cooperative = team.blocks > 1 && !room.is_cluster(team.blocks);
    kernel.spread = {
        .blocks = team.blocks,
        .most_teams = cooperative ? room.processors / team.blocks : INT32_MAX / team.blocks,
        .shared_bytes = team.shared_bytes,
        .cooperative = cooperative,
        .nanoseconds = team.nanoseconds,
        .plan = std::format("{}, {} x {} threads",
                            tiled ? std::format("{} repeats of {} shapes, stride {}", tiled->repeats.all.size(),
                                                tiled->repeats.shapes.size(), tiled->tiling.stride)
                                  : "layers",
                            team.blocks, team.threads)};
    return kernel;
}

} // namespace kernels
} // namespace replay
