#include "kernels/emit/emitter.hpp"

#include "kernels/emit/storage.hpp"
#include "kernels/emit/wgsl.hpp"
#include "kernels/ir/split.hpp"

#include <algorithm>
#include <bit>
#include <format>
#include <utility>

namespace replay::kernels {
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
    case Code::less: return "LESS({1}, {2})";
    case Code::signed_less: return "SIGNED_LESS({1}, {2})";
    case Code::parity: return "PARITY({1})";
    case Code::divide64: return "divide64({1}, {2}, {3}, {4}, {0})";
    case Code::select: return instruction.flag ? "SELECT_FLAG({1}, {2}, {3})" : "SELECT({1}, {2}, {3})";
    case Code::store: return "STORE({0}, {1}, {2}, {3}, {4});";
    case Code::loop: return "for (;;) {{";
    case Code::repeat: return "if (!ANY({1})) {{ break; }}\n}}";
    case Code::cycles: return "for (;;) {{";
    case Code::next_cycle: return "done += 1;\nif (done == cycles || ANY({1}) || lane.full) {{ break; }}\n}}";
    case Code::guard: return instruction.imm != 0 ? "if (NEEDED({1})) {{" : "if (NEEDED(NOT({1}))) {{";
    case Code::guard_end: return "}}";
    default: return {};
    }
}

/// The process machine, and the code between steps, take the words of the image as they are.
Packing packing_of(const Program& program, const Target& target) {
    return program.steps ? std::min(target.packing, Packing::flags) : target.packing;
}

class Emitter {
public:
    Emitter(const Program& program, const Target& target, const Tuning& tuning, std::string_view name)
        : program_(program), target_(target), tuning_(tuning), name_(name),
          storage_(program, packing_of(program, target)), in_wgsl_(target.language == Language::wgsl),
          steps_(program, target) {}

    Functions emit(std::vector<Word>& rom) {
        for (std::uint32_t i = 0; i < program_.code.size(); ++i) write(i);
        const std::string first = storage_.is_split() ? move_copies("pack", Code::get, rom) : load_locals();
        const std::string last = storage_.is_split() ? move_copies("unpack", Code::set, rom) : save_locals();
        if (in_wgsl_ && storage_.is_split()) {
            return {.parts = steps_.units(first, run_ + last, parts_), .lane_words = storage_.lane_words()};
        }
        const std::string body = first + run_ + last;
        return {.run = in_wgsl_ ? wgsl::run_function(name_, body) : run_function(body),
                .parts = std::move(parts_),
                .lane_words = storage_.lane_words()};
    }

private:
    static char type_of(bool flag) { return flag ? 'F' : 'W'; }

    std::string run_function(std::string body) const {
        if (storage_.is_split())
            body = std::format("Lane& lane = shared;\n{}{}", target_.phased ? "using F = LaneSet;\n" : "", body);
        else
            body = std::format("BEGIN_WORDS\n{}END_WORDS\n", body);
        return std::format("{}INLINE u32 run_{}(Lane& shared, u32 cycles) {{\nu32 done = 0;\n{}return done;\n}}\n",
                           declarations_, name_, body);
    }

    /// What stands before the name of a new local.
    std::string declarator(bool flag, bool changes) const {
        if (in_wgsl_) return changes ? "var " : "let ";
        return std::format("{} ", type_of(flag));
    }

    std::string zero(bool flag) const { return in_wgsl_ ? std::format("{}()", type_of(flag)) : "{}"; }

    static std::string read_image(const Variable& variable) {
        const std::string word = std::format("GET({})", variable.offset);
        return variable.flag ? "TO_FLAG(" + word + ")" : word;
    }

    static std::string write_image(const Variable& variable, const std::string& value) {
        return std::format("PUT({}, {});", variable.offset, variable.flag ? "SPREAD(" + value + ", K(1))" : value);
    }

    static std::string read_scratch(const Home& home, bool flag) {
        if (flag) return std::format("TAKE_FLAG({}, {})", home.word, home.bit);
        if (home.width < word_bits) return std::format("TAKE_FIELD({}, {}, {})", home.word, home.bit, home.width);
        return std::format("GET({})", home.word);
    }

    static std::string write_scratch(const Home& home, bool flag, const std::string& value) {
        if (flag) return std::format("KEEP_FLAG({}, {}, {});", home.word, home.bit, value);
        if (home.width < word_bits)
            return std::format("KEEP_FIELD({}, {}, {}, {});", home.word, home.bit, home.width, value);
        return std::format("KEEP({}, {});", home.word, value);
    }

    /// Which variables some instruction of this kind names.
    std::vector<bool> named_by(Code code) const {
        std::vector<bool> named(program_.variables.size());
        for (const Instruction& instruction : program_.code) {
            if (instruction.code == code) named[instruction.imm] = true;
        }
        return named;
    }

    /// A call that moves the variables which such instructions name between the image and their copies in scratch.
    std::string move_copies(std::string_view verb, Code code, std::vector<Word>& rom) const {
        const std::vector<bool> named = named_by(code);
        const bool has_fields = storage_.packing() == Packing::fields;
        std::vector<std::array<Word, 3>> rows;
        for (std::uint32_t i = 0; i < named.size(); ++i) {
            const Variable& variable = program_.variables[i];
            const std::optional<Home> home = storage_.scratch_of_variable(i);
            if (!named[i] || !home || variable.kind == Variable::Kind::temporary) continue;
            rows.push_back({variable.offset, home->word, has_fields ? low_mask(home->width) << home->bit : home->bit});
        }
        if (rows.empty()) return "";
        std::ranges::stable_sort(rows, {}, [](const auto& row) { return row[1]; });
        const std::size_t table = rom.size();
        for (const auto& row : rows) rom.insert(rom.end(), row.begin(), row.end());
        return std::format("{}_{}({}{}, {});\n", verb, has_fields ? "fields" : "flags", in_wgsl_ ? "" : "lane, ", table,
                           rows.size());
    }

    std::string load_locals() const {
        const std::vector<bool> read = named_by(Code::get);
        const std::vector<bool> written = named_by(Code::set);
        std::string text;
        for (std::size_t i = 0; i < read.size(); ++i) {
            const Variable& variable = program_.variables[i];
            if (!read[i] && !written[i]) continue;
            const bool stored = read[i] && variable.kind != Variable::Kind::temporary;
            text += std::format("{}v{} = {};\n", declarator(variable.flag, written[i]), i,
                                stored ? read_image(variable) : zero(variable.flag));
        }
        return text;
    }

    std::string save_locals() const {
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
        if (storage_.is_split() && reads_image(program_, source)) return access_variable(source, {});
        const std::optional<Home> scratch = storage_.scratch_of(index_of(ref));
        if (scratch && !storage_.is_local(ref, user)) return read_scratch(*scratch, source.flag);
        return std::format("t{}", index_of(ref));
    }

    std::string access_variable(const Instruction& instruction, const std::string& value) const {
        const bool reads = instruction.code == Code::get;
        if (!storage_.is_split())
            return reads ? std::format("v{}", instruction.imm) : std::format("v{} = {};", instruction.imm, value);
        const Variable& variable = program_.variables[instruction.imm];
        const std::optional<Home> home = storage_.scratch_of_variable(instruction.imm);
        if (!home) return reads ? read_image(variable) : write_image(variable, value);
        return reads ? read_scratch(*home, variable.flag) : write_scratch(*home, variable.flag, value);
    }

    /// Gives the value to the local and to the scratch word that hold `target`, whichever there are at `position`.
    std::string assignment(Ref target, const std::string& value, std::uint32_t position) const {
        const std::optional<Home> scratch = storage_.scratch_of(index_of(target));
        const std::string local = std::format("t{}", index_of(target));
        const bool is_local = storage_.is_local(target, position);
        std::string text = is_local ? std::format("{} = {};", local, value) : std::string();
        if (scratch) text += write_scratch(*scratch, program_[target].flag, is_local ? local : value);
        return text;
    }

    /// Whether the value can be named at `user`, even if that is beyond its last use.
    bool is_plain_local(Ref ref, std::uint32_t user) const {
        const bool in_memory = storage_.is_split() && reads_image(program_, program_[ref]);
        return !in_memory && storage_.is_local(ref, user) && !storage_.is_guarded(ref);
    }

    /// A comparison that some dialects have a cheaper form of.
    std::string equality(std::uint32_t index, const std::string& left, const std::string& right) const {
        const Instruction& a = program_[program_.code[index].args[0]];
        const Instruction& b = program_[program_.code[index].args[1]];
        if (right == "K(0x0)" && a.code == Code::bit_and && program_[a.args[1]].code == Code::constant &&
            std::has_single_bit(program_[a.args[1]].imm) && is_plain_local(a.args[0], index))
            return std::format("BIT_CLEAR({}, {}, {})", operand(a.args[0], index),
                               std::countr_zero(program_[a.args[1]].imm), left);
        constexpr Word small = 0x7c00;
        return std::format("EQUAL{}({}, {})", a.possible < small && b.possible < small ? "_SMALL" : "", left, right);
    }

    /// Spreads the tuned share of the choices evenly.
    bool takes_multiplier() {
        multiplier_credit_ += tuning_.multiplied_percent;
        if (multiplier_credit_ < 100) return false;
        multiplier_credit_ -= 100;
        return true;
    }

    /// The threads that run together may change between two parts, so one can enter a guard whose start it has skipped.
    /// Its index is then anything, and it must not load.
    std::string load_text(const Instruction& load, std::span<const std::string> args) const {
        std::string conditions = args.size() == 2 ? args[1] : "";
        if (conditions.empty() && target_.packing == Packing::fields && program_[load.args[0]].code != Code::constant) {
            for (const std::uint32_t guard : guards_) {
                conditions +=
                    std::format("{}{}{}", conditions.empty() ? "" : " && ", program_.code[guard].imm != 0 ? "" : "!",
                                operand(program_.code[guard].args[0], guard));
            }
        }
        const std::string text = plain_text(load, std::to_string(load.imm), args);
        return conditions.empty() ? text : std::format("{} ? {} : K(0x0)", conditions, text);
    }

    /// An expression if the instruction has a value, and otherwise a statement.
    std::string text_of(std::uint32_t index) {
        const Instruction& instruction = program_.code[index];
        std::vector<std::string> args;
        for (const Ref argument : instruction.args) args.push_back(operand(argument, index));
        if (instruction.code == Code::emit) {
            if (in_wgsl_) return wgsl::emit_statement(program_, instruction.imm, args);
            return emit_text(program_, instruction.imm, args);
        }
        if (instruction.code >= Code::load && instruction.code <= Code::load_input && !in_wgsl_)
            return load_text(instruction, args);
        args.resize(4);
        if (instruction.code == Code::get || instruction.code == Code::set)
            return access_variable(instruction, args[0]);
        if (instruction.code == Code::bit_xor && args[1] == "YES") return std::format("NOT({})", args[0]);
        if (instruction.code == Code::select && args[1].starts_with('K') && args[2] == "K(0x0)")
            return std::format("SPREAD({}, {})", args[0], args[1]);
        if (instruction.code == Code::select && !instruction.flag && takes_multiplier())
            return std::format("SELECT_BY_PRODUCT({}, {}, {})", args[0], args[1], args[2]);
        if (instruction.code == Code::next_cycle && program_.steps)
            return std::format("if ((ANY({}) || lane.full) && attend(lane, done, cycles)) {{ break; }}\n}}", args[0]);
        // The threads of a warp leave together, or those that had left would wait for the others.
        if (instruction.code == Code::next_cycle && program_.is_quiet) args[0] = std::format("NEEDED({})", args[0]);
        if (instruction.code == Code::equal) return equality(index, args[0], args[1]);
        if (in_wgsl_ && storage_.is_split() && out_ == &run_) return steps_.pass(index, args[0]);
        const std::string_view own = in_wgsl_ ? wgsl::pattern_of(instruction) : std::string_view();
        return std::vformat(own.empty() ? pattern_of(instruction) : own,
                            std::make_format_args(instruction.imm, args[0], args[1], args[2], args[3]));
    }

    void start_part(std::uint32_t index) {
        out_ = &part_;
        last_start_ = index;
        if (in_wgsl_) {
            steps_.call(std::format("{}{}", name_, index), index, run_);
            *out_ += std::format("fn {}{}() {{\n", name_, index);
            return;
        }
        declarations_ += std::format("extern PART bool {}{}(PassedLane passed);\n", name_, index);
        // Other warps may skip a part that stands within a guard.
        if (!storage_.is_guarded(Ref{index})) run_ += "KEEP_IN_STEP();\n";
        run_ += std::format("lane.full |= {}{}(lane);\n", name_, index);
        only_flags_ = program_.code[index].imm != 0;
        *out_ += std::format("PART bool {}{}(PassedLane passed) {{\nLane shared = passed;\nBEGIN_{}\n", name_, index,
                             only_flags_ ? "FLAGS" : "WORDS");
    }

    void end_part() {
        if (parts_.empty() || last_start_ - unit_start_ > target_.unit_size) {
            parts_.emplace_back();
            unit_start_ = last_start_;
        }
        parts_.back() += std::exchange(part_, {}) + (only_flags_ || in_wgsl_ ? "" : "END_WORDS\n");
        parts_.back() += in_wgsl_ ? "}\n" : "return shared.full;\n}\n";
        out_ = &run_;
    }

    void write(std::uint32_t index) {
        const Instruction& instruction = program_.code[index];
        if (instruction.code == Code::constant || (storage_.is_split() && reads_image(program_, instruction))) return;
        if (out_ == &part_ && instruction.code == Code::guard) guards_.push_back(index);
        if (out_ == &part_ && instruction.code == Code::guard_end) guards_.pop_back();
        if (instruction.code == Code::part) {
            start_part(index);
        } else if (instruction.code == Code::part_end) {
            end_part();
        } else if (has_value(instruction.code)) {
            if (!storage_.outlives_guard(index)) *out_ += declarator(instruction.flag, false);
            *out_ += assignment(Ref{index}, text_of(index), index) + '\n';
        } else {
            for (const std::uint32_t value : storage_.outliving(index)) {
                const bool flag = program_.code[value].flag;
                *out_ += std::format("{}t{} = {};\n", declarator(flag, true), value, zero(flag));
            }
            *out_ += text_of(index) + '\n';
        }
    }

    const Program& program_;
    const Target& target_;
    const Tuning& tuning_;
    std::string_view name_;
    Storage storage_;
    bool in_wgsl_;
    wgsl::Steps steps_;
    std::string declarations_;
    std::string run_;
    std::vector<std::string> parts_; ///< One string for each unit.
    std::string part_;
    std::uint32_t unit_start_ = 0;
    std::uint32_t last_start_ = 0; ///< Of a part.
    std::string* out_ = &run_;
    bool only_flags_ = false;           ///< In the part that is being written.
    std::vector<std::uint32_t> guards_; ///< That are open in it.
    std::uint32_t multiplier_credit_ = 0;
};

} // namespace

std::string plain_text(const Instruction& instruction, std::string_view imm, std::span<const std::string> args) {
    if (instruction.code == Code::equal) return std::format("EQUAL({}, {})", args[0], args[1]);
    std::array<std::string_view, 4> all;
    std::ranges::copy(args, all.begin());
    return std::vformat(pattern_of(instruction), std::make_format_args(imm, all[0], all[1], all[2], all[3]));
}

std::string emit_text(const Program& program, std::uint32_t number, std::span<const std::string> args) {
    const Site& site = program.sites[number];
    std::string text = std::format("EMIT({}, {}, {}, {}u", args[0], number, site.count_offset, site.key);
    if (site.table) {
        const bool has_counters = program.tables[*site.table].counters != 0;
        text = std::format("{}({}, {}", has_counters ? "COUNT" : "RECORD", args[0], *site.table);
    }
    for (const std::string& word : args.subspan(1)) text += ", " + word;
    return text + ")";
}

Functions emit_functions(const Program& program, const Target& target, const Tuning& tuning, std::string_view name,
                         std::vector<Word>& rom) {
    return Emitter(program, target, tuning, name).emit(rom);
}

} // namespace replay::kernels
