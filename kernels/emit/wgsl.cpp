#include "kernels/emit/wgsl.hpp"

#include "kernels/emit/wgsl_jobs.hpp"

#include <algorithm>
#include <cassert>
#include <format>
#include <utility>

namespace replay {

std::string_view device_source(std::string_view file_name);

namespace kernels::wgsl {
namespace {

// Within these, a launch of one cycle stays below lavapipe's 65,535 turns: see plan().
constexpr std::uint64_t most_cycle_turns = 4'000;
constexpr std::uint64_t most_outer_turns = 2'000;
constexpr std::uint64_t most_packed_flags = 14'000;
constexpr std::uint64_t most_post_reset_variables = 24'000;
/// A loop may be tested twice more than it turns. Also enough for the few loops of the entry point.
constexpr std::uint64_t spare_turns = 2;
constexpr std::uint32_t entry_turns = 16;
/// A thread of a slow GPU takes a tenth of a second for so many instructions.
constexpr std::uint64_t most_looped_instructions = 1 << 24;

/// A resumable program with more is staged.
constexpr std::size_t most_in_one_stage = 4'000;

/// The worst that a program's inner loops can do.
struct Loops {
    std::uint64_t in_cycle = 0; ///< Turns.
    std::uint64_t outside = 0;  ///< Turns before the first cycle and after the last.
    std::uint64_t instructions = 0;
};

Loops measure_loops(const Program& program) {
    Loops loops;
    bool in_cycle = false;
    std::vector<std::uint64_t> times{1};
    for (const Instruction& instruction : program.code) {
        if (instruction.code == Code::cycles || instruction.code == Code::next_cycle) in_cycle = !in_cycle;
        if (instruction.code == Code::loop) {
            const std::uint64_t turns = instruction.imm == 0 ? UINT32_MAX : instruction.imm + spare_turns;
            times.push_back(std::min<std::uint64_t>(times.back() * turns, INT32_MAX));
            (in_cycle ? loops.in_cycle : loops.outside) += times.back();
        }
        if (instruction.code == Code::repeat) times.pop_back();
        if (times.size() > 1) loops.instructions += times.back();
    }
    return loops;
}

std::string declare(std::span<const Member> members) {
    std::string text;
    for (const Member& member : members) {
        std::string name(member.name);
        std::ranges::replace(name, '.', '_');
        text += std::format("    {}: {},\n", name, member.size == 4 ? "u32" : "Long");
    }
    return text;
}

/// For a struct that lies in an array of words.
std::string word_offsets(std::string_view prefix, std::span<const Member> members) {
    const std::size_t size = members.back().offset + members.back().size;
    std::string text = constant(std::format("{}_WORDS", prefix), size / sizeof(Word));
    for (const Member& member : members)
        text += constant(std::format("{}_{}", prefix, member.name), member.offset / sizeof(Word));
    return text;
}

std::string declare(u32 number, std::string_view name, Access access) {
    return std::format("@group(0) @binding({}) var<storage, {}> {}: array<{}>;\n", number,
                       access == Access::read ? "read" : "read_write", name,
                       access == Access::atomic ? "atomic<u32>" : "u32");
}

} // namespace

Plan plan(const Program& program, Target target) {
    const Loops loops = measure_loops(program);
    const auto flags = static_cast<std::uint64_t>(std::ranges::count(program.variables, true, &Variable::flag));
    target.resumable = target.resumable || loops.in_cycle > most_cycle_turns || loops.outside > most_outer_turns ||
                       loops.instructions > most_looped_instructions;
    const std::size_t size = cycle_size(program);
    target.staged =
        size > (target.resumable ? std::min<std::size_t>(most_in_one_stage, target.most_whole) : target.most_whole);
    target.unit_size = 0; // Steps gathers the parts.
    const bool in_steps = target.staged || target.resumable;
    // Both of these take a loop.
    if (!target.staged || flags > most_packed_flags) target.packing = Packing::none;
    if (in_steps || program.variables.size() > most_post_reset_variables)
        target.small.post_reset_percent = target.large.post_reset_percent = 0;

    Slicing slicing{.cycle_size = size, .is_staged = target.staged, .loops_per_launch = entry_turns};
    if (!in_steps) {
        // The program that is not taken may still pass once through each of its loops, with no thread active.
        slicing.loops_per_turn += static_cast<std::uint32_t>(loops.in_cycle);
        slicing.loops_per_launch +=
            static_cast<std::uint32_t>(2 * loops.outside + loops.in_cycle +
                                       std::min<std::uint64_t>(program.variables.size(), most_post_reset_variables));
    }
    return {.target = std::move(target), .slicing = slicing};
}

void finish(Kernel& kernel, const Plan& plan, bool has_post_reset) {
    std::string shared = std::format("const IN_STEPS = {};\n", plan.target.staged || plan.target.resumable);
    for (const std::string_view name : {"LEFT_WORD", "STEP_WORD", "DONE_WORD", "FULL_WORD"})
        shared += constant(name, kernel.lane_words++);
    shared += constant("ENTRY_HEADER_WORDS", entry_header_words) + constant("NO_HISTORY", no_history);
    shared += word_offsets("SUMMARY", summary_members) + word_offsets("TABLE", table_members);
    shared += device_source(entry_of("replay_batch").file);
    kernel.slicing = plan.slicing;

    std::vector<std::string>& units = kernel.units;
    if (!plan.target.staged) {
        units[0] += shared + std::string(device_source("whole.wgsl"));
        units[0] +=
            has_post_reset
                ? device_source("post_reset.wgsl")
                : "fn run(cycles: u32, works: bool) -> u32 {\nif (works) { return run_any(cycles); }\nreturn 0;\n}\n";
        return;
    }
    const std::string bare = units[0] + shared;
    for (std::string& stage : std::span(units).subspan(1)) stage += shared + std::string(device_source("stage.wgsl"));
    units[0] = bare + "fn replay_batch(block: u32, thread: u32) { begin_stages(block, thread); }\n";
    units.push_back(bare + "fn replay_batch(block: u32, thread: u32) { end_stages(block, thread); }\n");
}

void regroup(Kernel& kernel, std::uint32_t group) {
    for (std::string& unit : kernel.units)
        unit.replace(0, constant("GROUP", kernel.group).size(), constant("GROUP", group));
    kernel.group = group;
}

std::string constant(std::string_view name, std::size_t value) { return std::format("const {} = {}u;\n", name, value); }

std::string head(std::string_view kernel, std::uint32_t group, std::uint32_t threads) {
    const Job job = entry_of(kernel).job;
    std::string text = constant("GROUP", group) + constant("THREADS", threads);
    text += std::format("struct Job {{\n{}{}}}\n@group(0) @binding({}) var<uniform> job: Job;\n", declare(job.members),
                        declare(dispatch_members), argument_binding);
    text += declare(alarm_binding, "alarm", Access::atomic);
    u32 number = first_job_binding;
    for (const Binding& binding : job.bindings) text += declare(number++, binding.name, binding.access);
    text += std::format("fn run_block(block: u32, thread: u32) {{ {}(block, thread); }}\n", kernel);
    return text += device_source("platform.wgsl");
}

std::string fixed_kernel(std::string_view name, std::uint32_t group) {
    return head(name, group, item_threads) + constant("SEGMENT_SLOTS", segment_slots) + constant("LEFT_OUT", left_out) +
           constant("MOST_TILE_RECORDS", most_wgsl_tile_records) + constant("TILE_WORDS", transpose_tile_words) +
           std::string(device_source(entry_of(name).file));
}

std::string run_function(std::string_view name, std::string_view body) {
    return std::format("fn run_{}(cycles: u32) -> u32 {{\nvar done = 0u;\n{}return done;\n}}\n", name, body);
}

std::string_view pattern_of(const Instruction& instruction) {
    switch (instruction.code) {
    case Code::load_rom: return "LOAD_ROM({0}, {1})";
    case Code::load_input: return "LOAD_INPUT({1})";
    case Code::bit_xor: return instruction.flag ? "XOR({1}, {2})" : "";
    default: return {};
    }
}

std::string emit_statement(const Program& program, std::uint32_t site, std::span<const std::string> args) {
    const auto& [count_offset, key, payload_words, table] = program.sites[site];
    const auto each = [](std::string_view function, std::span<const std::string> words) {
        std::string calls;
        for (const std::string& word : words) calls += std::format("{}({});\n", function, word);
        return calls;
    };
    std::string text;
    if (!table) {
        text = std::format("begin_entry({}, {}, {}, {}, {}, {});\n{}end_entry({}, {});\n", site, count_offset, key,
                           args.size() - 3, args[1], args[2], each("add_to_entry", args.subspan(3)), count_offset,
                           args.size() - 3);
    } else if (program.tables[*table].counters != 0) {
        text = std::format("add_to_counter({}, {}, {});\n", *table, args[1], args[2]);
    } else {
        text =
            std::format("begin_record({}, {});\n{}", *table, args.size() - 1, each("add_to_record", args.subspan(1)));
    }
    return std::format("if (ANY({})) {{\n{}}}", args[0], text);
}

std::string Steps::pass(std::uint32_t position, std::string_view flag) {
    const Code code = program_.code[position].code;
    const std::uint32_t next = step_ = first_step + 1 + position;
    std::string text;
    if (code == Code::loop || code == Code::cycles) {
        open_.push_back(next);
        text = std::format("lane.step = {}u;\n", next);
    } else {
        const std::string again = code == Code::repeat ? std::format("ANY({})", flag)
                                                       : std::format("done != cycles && !ANY({}) && !lane.full", flag);
        text = std::format("{}lane.step = select({}u, {}u, {});\n", code == Code::repeat ? "" : "done += 1;\n", next,
                           open_.back(), again);
        open_.pop_back();
    }
    return std::format("{}}}\nif (lane.step == {}u) {{", text, next);
}

void Steps::call(std::string_view part, std::uint32_t position, std::string& text) {
    if (stages_.empty()) stages_.emplace_back(position);
    if (target_.staged && position - stages_.back().position >= target_.part_size) {
        stages_.back().steps = std::exchange(text, std::format("if (lane.step == {}u) {{\n", step_)) + "}\n";
        stages_.emplace_back(position);
    }
    ++stages_.back().parts;
    text += std::format("{}();\n", part);
}

std::vector<std::string> Steps::units(std::string_view first, std::string text, std::span<const std::string> parts) {
    stages_.back().steps = std::move(text) + "lane.step = 0u;\n}\n";
    std::string& start = stages_.front().steps;
    start.insert(0, std::format("if (lane.step == {}u) {{\n{}", first_step, first));
    if (!target_.staged)
        start = std::format("for (var turn = 0u; turn < job.turns && lane.step != 0; turn++) {{\n{}}}\n", start);
    std::vector<std::string> units;
    for (const Stage& stage : stages_) {
        std::string& unit = units.emplace_back(run_function("any", stage.steps));
        for (const std::string& part : parts.first(stage.parts)) unit += part;
        parts = parts.subspan(stage.parts);
    }
    assert(parts.empty());
    return units;
}

} // namespace kernels::wgsl
} // namespace replay
