#pragma once

#include "kernels/activity/profile.hpp"
#include "kernels/emit/step_constants.hpp"
#include "kernels/emit/target.hpp"
#include "kernels/emit/team_wiring.hpp"
#include "kernels/ir/program.hpp"

#include <array>
#include <functional>
#include <string>

namespace replay::kernels {

/// What an engine must know of a kernel whose batch takes several short launches. See Launch::turns.
struct Slicing {
    std::uint64_t cycle_size = 0;
    bool is_staged = false;             ///< A launch then costs all its turns, even if the lanes stop sooner.
    std::uint32_t loops_per_turn = 1;   ///< The most turns of all loops, the inner ones too, for each of those...
    std::uint32_t loops_per_launch = 0; ///< ...and beside them.
};

/// How to launch a kernel that spreads each lane over a team of blocks.
struct Spread {
    std::uint32_t blocks = 1;
    std::uint32_t most_teams = 1;
    std::uint32_t shared_bytes = 0;
    bool cooperative = false;
    double nanoseconds = 0; ///< An estimate, for a cycle of all lanes.
    std::string plan;       ///< For people.
};

/// The machine code of kernels/jit, for a program and each of its Program::quiet.
struct Native {
    struct Shape {
        std::array<std::uint32_t, 3> entries{}; ///< Where each starts.
        std::uint32_t programs = 0;
        std::uint32_t bundles = 0; ///< With steps: where the RunBundles starts.
        std::uint32_t owner = 0;   ///< The offset of that word. See kernels/activity/activity.hpp.
        std::uint32_t scratch_end = 0;
        std::optional<StepConstants> steps;
        bool is_tuned = false; ///< Whether it is for what a run did, and not only for a glance at its start.
        double seconds = 0;    ///< What it took to make.

        /// The word that says whether the rest of the scratch is the team's.
        std::uint32_t tenant() const { return owner + 1; }
    };
    Shape shape;
    std::string bytes;
    TeamWiring team; ///< Another way to run the first program.
};

/// Source code for a program, and what an engine must know to run it. It holds none of the user's text.
struct Kernel {
    std::vector<std::string> units; ///< Compiled apart, then linked. The first defines `replay_batch`.
    std::vector<Word> rom;
    std::uint32_t group = 1;
    std::uint32_t lane_words = 0; ///< The image, and after it scratch that means nothing between batches.
    std::uint64_t ring_words_per_cycle = 0;
    std::vector<TableShape> tables;
    bool is_large = false;   ///< See Target::most_whole.
    std::uint32_t block = 1; ///< Threads in a GPU block. One with a thread for each lane may have fewer.
    std::optional<Spread> spread;
    std::optional<Slicing> slicing;
    /// In place of units. Such a kernel has the same `lane_words` for any profile, unless its team needs more. Its
    /// scratch must hold zeros, or what it left there.
    std::optional<Native> native;
    std::uint32_t kept_words = 0; ///< As in Program::Steps.
    // For sparse memories. See kernels/page_tables.hpp.
    std::uint64_t slots_per_cycle = 0;
    std::uint32_t rom_start = 0;  ///< Where `rom` has that of the program.
    std::uint32_t pool_words = 0; ///< The code takes any number, so the engine's maker sets it.

    /// From one lane to the next.
    std::uint32_t stride() const { return lane_words + pool_words; }
};

/// What a kernel has of its program, whatever the target.
Kernel kernel_of(const Program& program, std::uint32_t group);

/// Says what the code of a program is to be tuned to. It is asked for a program of steps before its quiet one.
using Profiler = std::function<Profile(const Program&)>;

/// For a target that takes source. With no profiler, no logic counts as cold.
Kernel generate(Program program, const Target& target, const Profiler& profiler = {});

/// What each unit starts with: the dialect, and all that generated code calls.
std::string prelude(const Kernel& kernel, const Target& target);

/// The kernels that a GPU engine needs whatever the design. In WGSL each has a text of its own, so it must be named.
std::string fixed_kernels(const Target& target, std::string_view name = {});

} // namespace replay::kernels
