// Calls, new threads and messages.
#include "design/netlist/display.hpp"
#include "design/netlist/reserved_names.hpp"
#include "design/process/compile/function_compiler.hpp"
#include "design/process/link/messages.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace replay::process {
namespace {

/// The Pieces of one Code::format.
class Pieces {
public:
    void add(std::string_view text) {
        for (const unsigned char letter : text) {
            if (!is_open() || pieces_.back().length == machine::Piece::most_letters) pieces_.emplace_back();
            machine::Piece& last = pieces_.back();
            (last.length < 4 ? last.letters_low : last.letters_high) |= Word{letter} << last.length % 4 * 8;
            ++last.length;
        }
    }

    void add(machine::Piece number, std::uint32_t at) {
        if (!is_open()) pieces_.emplace_back();
        number.letters_low = pieces_.back().letters_low;
        number.letters_high = pieces_.back().letters_high;
        number.length = pieces_.back().length;
        number.at = at;
        pieces_.back() = number;
    }

    /// Returns how many there were.
    std::uint32_t move_to(std::vector<Word>& constants) {
        for (const machine::Piece& piece : pieces_)
            for (const Word word : std::bit_cast<std::array<Word, sizeof piece / sizeof(Word)>>(piece))
                constants.push_back(word);
        return static_cast<std::uint32_t>(std::exchange(pieces_, {}).size());
    }

private:
    bool is_open() const { return !pieces_.empty() && pieces_.back().base == 0; }

    std::vector<machine::Piece> pieces_;
};

} // namespace

void FunctionCompiler::call(const Instruction& instruction) {
    Unit callee{.instance = unit_.instance, .carries_z = unit_.carries_z};
    if (instruction.code == Code::strobe) {
        callee.function = instruction.index;
        callee.is_strobe = true;
        return emit_with(Op::fork, {static_cast<std::uint32_t>(machine::Region::postponed) | machine::detached, 0},
                         units_.number_of(callee), {});
    }
    const Call& call = function_.calls[instruction.index];
    callee.function = call.function;
    callee.is_strobe = unit_.is_strobe;
    callee.references = static_cast<std::uint32_t>(call.references.size());
    std::vector<Slot> operands;
    for (std::uint32_t i = 0; i < callee.references; ++i) {
        const Access access = writes_reference(module_, call.function, i) ? Access::write : Access::read;
        operands.push_back(*locate(function_.places[call.references[i]], Rail::bits, access, true));
    }
    for (const ValueId id : instruction.operands) {
        callee.arguments.push_back(operands.emplace_back(values_[id].bits).width);
        if (unit_.carries_z) operands.push_back(twin_of(values_[id]));
    }
    if (instruction.code == Code::fork) {
        const std::uint32_t flags =
            (call.is_detached ? machine::detached : 0U) | (instruction.is_signed ? machine::starts_group : 0U);
        return emit_with(Op::fork, {flags, 0}, units_.number_of(callee), operands);
    }
    emit_with(Op::call, results_, units_.number_of(callee), operands);

    last_results_.clear();
    const Function& code = module_.functions[call.function];
    const auto given = std::ranges::find(code.instructions, Code::give, &Instruction::code);
    std::uint32_t at = results_.at;
    const auto next = [&](std::uint32_t width) {
        return Slot{std::exchange(at, at + static_cast<std::uint32_t>(words_for(width))), width};
    };
    for (std::size_t i = 0; given != code.instructions.end() && i < given->operands.size(); ++i) {
        const std::uint32_t width = code.instructions[given->operands[i]].width;
        last_results_.push_back({next(width), unit_.carries_z ? std::optional(next(width)) : std::nullopt});
    }
}

void FunctionCompiler::serve_export(const Instruction& instruction) {
    const Design& design = hierarchy_.design;
    if (!design.export_server) return;
    const bool has_several_roots = design.modules[design.top].name.empty();
    const Unit server{.instance = has_several_roots ? hierarchy_.follow(Hierarchy::top, {.down = {0}}) : Hierarchy::top,
                      .function = *design.export_server,
                      .arguments = {word_bits}};
    emit_with(Op::call, {}, units_.number_of(server), std::array{operand(instruction, 0)});
}

std::string FunctionCompiler::full_scope(const Message& message) const {
    return full_scope_of(hierarchy_, unit_.instance, message);
}

void FunctionCompiler::give(const Instruction& instruction) {
    std::vector<Slot> operands;
    for (const ValueId id : instruction.operands) {
        operands.push_back(values_[id].bits);
        if (unit_.carries_z) operands.push_back(twin_of(values_[id]));
    }
    emit_with(Op::give, {}, 0, operands);
}

/// As set_text().
void FunctionCompiler::put_message(const Instruction& instruction) {
    using machine::Builtin;
    const Message& message = module_.messages[instruction.index];
    const Design& design = hierarchy_.design;
    Pieces pieces;
    const auto put_pieces = [&] {
        const auto first = static_cast<std::uint32_t>(processes_.constants.size());
        if (const std::uint32_t count = pieces.move_to(processes_.constants)) emit(Op::format, 0, 0, 0, first, count);
    };
    std::size_t used = 0;
    for (const MessagePart& part : message.parts) {
        pieces.add(part.text);
        if (part.kind == MessagePart::Kind::none) continue;
        if (part.kind == MessagePart::Kind::path) {
            pieces.add(format_value(part.specifier, printed_scope_of(hierarchy_, unit_.instance, message), false));
            continue;
        }
        const Slot value = operand(instruction, used++);
        if (const auto piece = part.kind == MessagePart::Kind::value
                                   ? number_piece(part.specifier, value.width, part.is_signed)
                                   : std::nullopt) {
            pieces.add(*piece, value.at);
            continue;
        }
        put_pieces();
        const auto word = [&](std::uint32_t given) { return number(word_bits, given); };
        const std::uint32_t exponent = part.exponent == at_precision ? design.precision : part.exponent;
        if (part.kind == MessagePart::Kind::value)
            builtin(Builtin::put_value, 0,
                    {value, number(1, part.is_signed ? 1 : 0), constant(text_bits(part.specifier))});
        else if (part.kind == MessagePart::Kind::time)
            builtin(
                Builtin::put_time, 0,
                {value, number(1, part.is_signed ? 1 : 0), word(exponent), word(part.columns.value_or(machine::none))});
        else
            builtin(Builtin::put_fixed, 0,
                    {value, word(exponent), word(part.unit), word(part.decimals), word(part.columns.value_or(0))});
        for (const Slot& slot : std::exchange(temporaries_, {})) release(slot);
    }
    put_pieces();
}

void FunctionCompiler::print(const Instruction& instruction) {
    const Message& message = module_.messages[instruction.index];
    const Origin origin = Hierarchy::placed(unit_.instance, instruction.origin);
    if (message.kind == Message::Kind::cover) {
        const std::string scope = scope_of(hierarchy_, unit_.instance, message);
        const std::uint32_t number =
            bindings_.add_cover_point(message.reason.empty() ? join_path(scope, "cover") : scope, origin);
        const Slot flag = temporary(1);
        emit(Op::load, 1, flag.at, number);
        emit(Op::store, 1, 0, number, apply(Op::bit_not, flag).at);
        return;
    }
    put_message(instruction);
    emit(Op::print, 0, 0,
         message.kind == Message::Kind::warning ? bindings_.add_site(warning_ring, origin) : processes_.display_site);
    if (message.ending == Ending::none) return;
    const machine::Ending ending = message.ending == Ending::finish ? machine::Ending::finish
                                   : message.halts                  ? machine::Ending::halt
                                                                    : machine::Ending::failure;
    processes_.reasons[here()] = message.reason;
    emit(Op::finish, 0, 0, static_cast<std::uint32_t>(ending));
}

} // namespace replay::process
