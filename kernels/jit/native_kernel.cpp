#include "kernels/jit/native_kernel.hpp"

#include "kernels/activity/activity.hpp"
#include "kernels/jit/native_bundles.hpp"
#include "kernels/jit/native_code.hpp"
#include "support/error.hpp"

#include <utility>

namespace replay::kernels {
namespace {

/// For any tuning: each instruction may become a kept value and a block, and each variable a copy.
std::uint64_t most_scratch(const Program& program) {
    std::size_t arguments = 0;
    for (const Instruction& instruction : program.code) arguments = std::max(arguments, instruction.args.size());
    return 2 * (program.code.size() + program.variables.size()) + arguments;
}

} // namespace

Kernel generate_native(Program program, const Profiler& profiler, const TeamOrder& team, std::uint32_t most_nodes) {
    Kernel kernel = kernel_of(program, 1);
    Native& native = kernel.native.emplace();
    Native::Shape& shape = native.shape;
    if (program.steps) shape.steps = step_constants(program);
    shape.owner = program.image_words;
    std::uint64_t lane_words = shape.scratch_end = shape.tenant() + 1;
    Word team_end = shape.scratch_end;

    std::vector<Program> programs = std::exchange(program.quiet, {});
    programs.insert(programs.begin(), std::move(program));
    for (const Program& each : programs) lane_words += most_scratch(each);
    if (lane_words > UINT32_MAX) throw Error("compiled code reaches at most 16 GiB in an instance");
    for (Program& each : programs) {
        const Profile profile = profiler(each);
        const bool has_team = team.partitions != 0 && shape.programs == 0;
        shape.entries.at(shape.programs++) = static_cast<std::uint32_t>(native.bytes.size());
        // The third program only looks ahead, and so must not take the lane from the second.
        const Word owner = shape.programs % 3;
        const Program whole = has_team ? each : Program();
        FollowedProgram followed = follow_activity(std::move(each), profile, most_nodes, owner);
        shape.scratch_end = assemble(std::exchange(followed.program, {}), shape.scratch_end, native.bytes).scratch_end;
        if (has_team)
            native.team =
                assemble_team(whole, profile, std::move(followed.work), team, most_nodes, team_end, native.bytes);
    }
    shape.bundles = static_cast<std::uint32_t>(native.bytes.size());
    if (shape.steps) assemble_bundles(&kernel.rom[shape.steps->tables], native.bytes);
    shape.scratch_end = std::max(shape.scratch_end, team_end);
    kernel.lane_words = std::max(static_cast<Word>(lane_words), team_end);
    return kernel;
}

} // namespace replay::kernels
