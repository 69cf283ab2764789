#include "kernels/emit/kernel.hpp"

#include "design/history.hpp"
#include "kernels/emit/storage.hpp"
#include "kernels/ir/guards.hpp"
#include "kernels/ir/split.hpp"

#include <algorithm>
#include <format>

namespace replay {

std::string_view device_source(std::string_view file_name);

namespace kernels {
namespace {

/// In these, {0} is `imm` and the rest are the arguments.
std::string_view pattern_of(const Instruction& instruction) {
    switch (instruction.code) {
    case Code::load: return "LOAD({0}, {1})";
    case Code::load_rom: return "LOAD_SHARED(rom + {0}, {1})";
    case Code::load_input: return "LOAD_SHARED(inputs, {1})";
    case Code::copy: return "{1}";
    case Code::bit_and: return "{1} & {2}";
    case Code::bit_or: return "{1} | {2}";
    case Code::bit_xor: return "{1} ^ {2}";
    case Code::add: return "{1} + {2}";
    case Code::subtract: return "{1} - {2}";
    case Code::multiply: return "{1} * {2}";
    case Code::multiply_high: return "MULTIPLY_HIGH({1}, {2})";
    case Code::divide: return "{1} / {2}";
    case Code::remainder: return "{1} % {2}";
    case Code::shift_left: return "{1} << {2}";
    case Code::shift_right: return "{1} >> {2}";
    case Code::signed_shift_right: return "SIGNED_SHIFT({1}, {2})";
    case Code::mix_low: return "mix_low({1}, {2})";
    case Code::mix_high: return "mix_high({1}, {2})";
    case Code::equal: return "EQUAL({1}, {2})";
    case Code::less: return "LESS({1}, {2})";
    case Code::signed_less: return "SIGNED_LESS({1}, {2})";
    case Code::parity: return "PARITY({1})";
    case Code::divide64: return "divide64({1}, {2}, {3}, {4}, {0})";
    case Code::select: return instruction.flag ? "SELECT_FLAG({1}, {2}, {3})" : "SELECT({1}, {2}, {3})";
    case Code::store: return "STORE({0}, {1}, {2}, {3}, {4});";
    case Code::loop: return "for (;;) {{";
    case Code::repeat: return "if (!ANY({1})) break;\n}}";
    case Code::cycles: return "for (;;) {{";
    case Code::next_cycle: return "if (++done == cycles || ANY({1}) || lane.full) break;\n}}";
    case Code::guard: return instruction.imm != 0 ? "if (NEEDED({1})) {{" : "if (NEEDED(NOT({1}))) {{";
    case Code::guard_end: return "}}";
    default: return {};
    }
}

std::string prelude(const Target& target) {
    std::string text = std::format("#define GROUP {}\n#define BLOCK {}\n", target.group, target.block);
    const std::initializer_list<std::pair<std::string_view, std::size_t>> constants{
        {"CYCLE_WORD", image_word::cycle},
        {"STATUS_WORD", image_word::status},
        {"HISTORY_STAMP_LOW", history::stamp_low},
        {"HISTORY_STAMP_HIGH", history::stamp_high},
        {"HISTORY_INDEX_STEP", history::index_step},
        {"HISTORY_COUNT_STEP", history::count_step},
        {"HISTORY_FIRST", history::first},
        {"HISTORY_SECOND", history::second},
        {"HISTORY_THIRD", history::third}};
    for (const auto& [name, value] : constants) text += std::format("#define {} {}u\n", name, value);
    for (const std::string_view file : {std::string_view("launch.hpp"), target.platform, target.words, {"lane.inc"}})
        text += device_source(file);
    return text;
}

/// Every function starts by copying what it uses of the lane, so that stores to the state cannot seem to change it.
constexpr std::string_view function_start = R"(Lane lane = shared;
[[maybe_unused]] const u32* const rom = lane.launch->rom;
[[maybe_unused]] const u32* const inputs = lane.launch->inputs;
[[maybe_unused]] const F active = FLAG_OF(lane.active);
)";
constexpr std::string_view function_end = "shared.full = lane.full;\n";

class Emitter {
public:
    Emitter(const Program& program, const Target& target) : program_(program), target_(target), storage_(program) {}

    std::uint32_t lane_words() const { return storage_.lane_words(); }

    std::vector<std::string> units() {
        for (std::uint32_t i = 0; i < program_.code.size(); ++i) write(i);
        const std::string head = prelude(target_);
        std::vector<std::string> result{head + declarations_};
        result[0] +=
            std::format("INLINE u32 run(Lane& shared, u32 cycles) {{\n{}u32 done = 0;\n{}{}{}{}return done;\n}}\n",
                        function_start, load_locals(), run_, save_locals(), function_end);
        result[0] += device_source("entry.inc");
        for (const std::string& parts : parts_) result.push_back(head + parts);
        return result;
    }

private:
    static char type_of(bool flag) { return flag ? 'F' : 'W'; }

    static std::string read_image(const Variable& variable) {
        const std::string word = std::format("GET({})", variable.offset);
        return variable.flag ? "TO_FLAG(" + word + ")" : word;
    }

    static std::string write_image(const Variable& variable, const std::string& value) {
        return std::format("PUT({}, {});", variable.offset, variable.flag ? "SPREAD(" + value + ", K(1))" : value);
    }

    static std::string read_scratch(std::uint32_t offset, bool flag) {
        return std::format("{}({})", flag ? "TAKE_FLAG" : "GET", offset);
    }

    static std::string write_scratch(std::uint32_t offset, bool flag, const std::string& value) {
        return std::format("{}({}, {});", flag ? "KEEP_FLAG" : "KEEP", offset, value);
    }

    /// Which variables some instruction of this kind names.
    std::vector<bool> named_by(Code code) const {
        std::vector<bool> named(program_.variables.size());
        for (const Instruction& instruction : program_.code) {
            if (instruction.code == code) named[instruction.imm] = true;
        }
        return named;
    }

    std::string load_locals() const {
        if (storage_.is_split()) return {};
        const std::vector<bool> read = named_by(Code::get);
        const std::vector<bool> written = named_by(Code::set);
        std::string text;
        for (std::size_t i = 0; i < read.size(); ++i) {
            const Variable& variable = program_.variables[i];
            if (!read[i] && !written[i]) continue;
            const bool stored = read[i] && variable.kind != Variable::Kind::temporary;
            text += std::format("{} v{} = {};\n", type_of(variable.flag), i, stored ? read_image(variable) : "{}");
        }
        return text;
    }

    std::string save_locals() const {
        if (storage_.is_split()) return {};
        const std::vector<bool> written = named_by(Code::set);
        std::string text;
        for (std::size_t i = 0; i < written.size(); ++i) {
            const Variable& variable = program_.variables[i];
            if (written[i] && variable.kind != Variable::Kind::temporary)
                text += write_image(variable, std::format("v{}", i)) + '\n';
        }
        return text;
    }

    std::string operand(Ref ref, std::uint32_t user) const {
        const Instruction& source = program_[ref];
        if (source.code == Code::constant && source.flag) return source.imm != 0 ? "YES" : "NO";
        if (source.code == Code::constant) return std::format("K({:#x})", source.imm);
        if (storage_.is_split() && reads_image(program_, source)) return read_image(program_.variables[source.imm]);
        const std::optional<std::uint32_t> scratch = storage_.scratch_of(index_of(ref));
        if (scratch && !storage_.is_local(ref, user)) return read_scratch(*scratch, source.flag);
        return std::format("t{}", index_of(ref));
    }

    std::string access_variable(const Instruction& instruction, const std::string& value) const {
        const bool reads = instruction.code == Code::get;
        if (!storage_.is_split())
            return reads ? std::format("v{}", instruction.imm) : std::format("v{} = {};", instruction.imm, value);
        const Variable& variable = program_.variables[instruction.imm];
        if (variable.kind != Variable::Kind::temporary) return write_image(variable, value);
        const std::uint32_t offset = storage_.offset_of_variable(instruction.imm);
        return reads ? read_scratch(offset, variable.flag) : write_scratch(offset, variable.flag, value);
    }

    /// Gives the value to the local and to the scratch word that hold `target`, whichever there are at `position`.
    std::string assignment(Ref target, const std::string& value, std::uint32_t position) const {
        const std::optional<std::uint32_t> scratch = storage_.scratch_of(index_of(target));
        const std::string local = std::format("t{}", index_of(target));
        const bool is_local = storage_.is_local(target, position);
        std::string text = is_local ? std::format("{} = {};", local, value) : std::string();
        if (scratch) text += write_scratch(*scratch, program_[target].flag, is_local ? local : value);
        return text;
    }

    /// An expression if the instruction has a value, and otherwise a statement.
    std::string text_of(std::uint32_t index) const {
        const Instruction& instruction = program_.code[index];
        std::vector<std::string> args;
        for (const Ref argument : instruction.args) args.push_back(operand(argument, index));
        if (instruction.code == Code::emit) {
            const Site& site = program_.sites[instruction.imm];
            std::string text =
                std::format("EMIT({}, {}, {}, {}u", args[0], instruction.imm, site.count_offset, site.key);
            for (const std::string& word : std::span(args).subspan(1)) text += ", " + word;
            return text + ")";
        }
        args.resize(4);
        if (instruction.code == Code::get || instruction.code == Code::set)
            return access_variable(instruction, args[0]);
        if (instruction.code == Code::update) return assignment(instruction.args[0], args[1], index);
        if (instruction.code == Code::bit_xor && args[1] == "YES") return std::format("NOT({})", args[0]);
        if (instruction.code == Code::select && args[1].starts_with('K') && args[2] == "K(0x0)")
            return std::format("SPREAD({}, {})", args[0], args[1]);
        return std::vformat(pattern_of(instruction),
                            std::make_format_args(instruction.imm, args[0], args[1], args[2], args[3]));
    }

    void start_part(std::uint32_t index) {
        if (parts_.empty() || index - unit_start_ > target_.unit_size) {
            parts_.emplace_back();
            unit_start_ = index;
        }
        declarations_ += std::format("extern PART void part{}(Lane& shared);\n", index);
        run_ += std::format("part{}(lane);\n", index);
        out_ = &parts_.back();
        *out_ += std::format("PART void part{}(Lane& shared) {{\n{}", index, function_start);
    }

    void write(std::uint32_t index) {
        const Instruction& instruction = program_.code[index];
        if (instruction.code == Code::constant || (storage_.is_split() && reads_image(program_, instruction))) return;
        if (instruction.code == Code::part) {
            start_part(index);
        } else if (instruction.code == Code::part_end) {
            *out_ += std::format("{}}}\n", function_end);
            out_ = &run_;
        } else if (has_value(instruction.code)) {
            if (!storage_.outlives_guard(index)) *out_ += std::format("{} ", type_of(instruction.flag));
            *out_ += assignment(Ref{index}, text_of(index), index) + '\n';
        } else {
            for (const std::uint32_t value : storage_.outliving(index))
                *out_ += std::format("{} t{}{{}};\n", type_of(program_.code[value].flag), value);
            *out_ += text_of(index) + '\n';
        }
    }

    const Program& program_;
    const Target& target_;
    Storage storage_;
    std::string declarations_;
    std::string run_;
    std::vector<std::string> parts_; ///< One string for each unit.
    std::uint32_t unit_start_ = 0;
    std::string* out_ = &run_;
};

} // namespace

std::string fixed_kernels(const Target& target) {
    return std::format("#define GROUP {}\n{}{}", target.group, device_source("launch.hpp"),
                       device_source("transpose.inc"));
}

Kernel generate(Program program, const Target& target) {
    const auto cycle = std::ranges::subrange(std::ranges::find(program.code, Code::cycles, &Instruction::code),
                                             std::ranges::find(program.code, Code::next_cycle, &Instruction::code));
    const auto size = static_cast<std::size_t>(std::ranges::count_if(
        cycle, [](const Instruction& instruction) { return instruction.code != Code::constant; }));
    add_guards(program, target.least_guarded, target.least_updates);
    if (size > target.most_whole) split(program, target.part_size);
    Emitter emitter(program, target);
    return {.units = emitter.units(),
            .rom = std::move(program.rom),
            .group = target.group,
            .lane_words = emitter.lane_words(),
            .ring_words_per_cycle = program.ring_words_per_cycle};
}

} // namespace kernels
} // namespace replay
