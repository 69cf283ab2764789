// The machine checks at run time all that comes from an image: the addresses of frames, blocks and places. It trusts
// what comes from the bytecode, which is therefore checked here. See kernels/machine/run.inc for each use.
#include "design/passes/validate_processes.hpp"

#include "design/passes/limits.hpp"

#include <algorithm>
#include <cstring>

namespace replay {
namespace {

using machine::Code;
using machine::Instruction;

constexpr std::uint32_t place_bits = machine::place_words * word_bits;

/// Whether `count` items from `first` on lie between `start` and `end`.
bool lies_in(std::uint64_t first, std::uint64_t count, std::uint64_t start, std::uint64_t end) {
    return first >= start && first + count <= end;
}

/// Checks the instructions of one function.
class FunctionValidator {
public:
    FunctionValidator(const Netlist& netlist, const machine::Function& function, std::uint64_t end)
        : n_(netlist), p_(*netlist.processes), function_(function), end_(end) {}

    void run() const {
        for (std::uint64_t pc = function_.first; pc < end_; ++pc) {
            const Instruction& step = p_.code[pc];
            const bool falls_off = pc + 1 == end_ && step.code != Code::jump && step.code != Code::give;
            if (!falls_off && (step.code <= Code::insert ? valid_calculation(step) : valid_action(step))) continue;
            throw Error("instruction {} of the processes, with code {}, is not valid", pc,
                        static_cast<unsigned>(step.code));
        }
    }

private:
    bool holds(std::uint64_t word, std::uint64_t bits) const { return word + words_for(bits) <= function_.frame_words; }
    bool holds_number(std::uint32_t word) const { return word == machine::none || holds(word, 64); }
    bool is_variable(std::uint32_t number) const { return number < p_.variables.size(); }
    bool has_constants(std::uint32_t first, std::uint64_t count) const { return first + count <= p_.constants.size(); }

    bool valid_calculation(const Instruction& step) const {
        const auto& [code, width, to, a, b, c] = step;
        const bool is_unary = holds(to, width) && holds(a, width);
        const bool is_binary = is_unary && holds(b, width);
        if (code <= Code::bit_not) return is_unary;
        if (code <= Code::multiply) return is_binary;
        if (code <= Code::signed_remainder) return is_binary && holds(c, 3 * words_for(width) * word_bits);
        if (code <= Code::signed_shift_right) return is_unary && holds(b, 1);
        if (code <= Code::signed_less) return holds(to, 1) && holds(a, width) && holds(b, width);
        if (code <= Code::ceil_log2) return holds(to, 1) && holds(a, width);
        switch (code) {
        case Code::choose: return holds(to, width) && holds(a, 1) && holds(b, width) && holds(c, width);
        case Code::number: return holds(to, width);
        case Code::constant: return holds(to, width) && has_constants(a, words_for(width));
        case Code::insert: return c <= max_net_width && holds(to, c) && holds(a, width) && lies_in(b, width, 0, c);
        default: return c <= max_net_width && holds(to, width) && holds(a, std::max(c, 1U));
        }
    }

    bool is_plain_variable(std::uint32_t number, std::uint32_t width) const {
        if (!is_variable(number)) return false;
        const Processes::Variable& variable = p_.variables[number];
        return variable.count == 1 && variable.width == width &&
               (variable.home != Processes::Variable::Home::memory || !n_.memories[variable.index].is_sparse);
    }

    bool has_operands(const Instruction& step) const {
        const auto fits = [&](const machine::Operand& one) {
            return one.width <= max_net_width && holds(one.at, one.width);
        };
        return lies_in(step.b, step.c, 0, p_.operands.size()) &&
               std::ranges::all_of(std::span(p_.operands).subspan(step.b, step.c), fits);
    }

    bool has_pieces(const Instruction& step) const {
        using machine::Piece;
        constexpr std::uint64_t words = sizeof(Piece) / sizeof(Word);
        if (!has_constants(step.b, step.c * words)) return false;
        for (std::uint64_t i = 0; i < step.c; ++i) {
            Piece piece{};
            std::memcpy(&piece, &p_.constants[step.b + i * words], sizeof piece);
            if (piece.length > Piece::most_letters) return false;
            if (piece.base == 0) continue;
            if ((piece.base != 2 && piece.base != 8 && piece.base != 10 && piece.base != 16) ||
                piece.width - 1 >= Piece::most_bits || !holds(piece.at, piece.width) ||
                piece.columns > Piece::most_columns || (piece.fill != '0' && piece.fill != ' '))
                return false;
        }
        return true;
    }

    bool valid_action(const Instruction& step) const {
        const auto& [code, width, to, a, b, c] = step;
        switch (code) {
        case Code::time: return holds(to, 64);
        case Code::load: return is_plain_variable(a, width) && holds(to, width);
        case Code::store: return is_plain_variable(a, width) && holds(b, width);
        case Code::variable_place: return holds(to, place_bits) && is_variable(a);
        case Code::frame_place: return holds(to, place_bits) && holds(a, width);
        case Code::box_place: return holds(to, place_bits) && holds(a, 1);
        case Code::new_box: return holds(to, 1);
        case Code::narrow:
            return holds(to, place_bits) && holds_number(a) && has_constants(b, sizeof(machine::Select) / sizeof(Word));
        case Code::read: return holds(to, width) && holds(a, place_bits);
        case Code::write: return holds(a, place_bits) && holds(b, width);
        case Code::defer: return holds(a, place_bits) && holds(b, width) && holds_number(c);
        case Code::clear: return is_variable(a);
        case Code::jump:
        case Code::jump_if:
        case Code::jump_unless:
            return width == 1 && (code == Code::jump || holds(a, 1)) && lies_in(b, 1, function_.first, end_);
        case Code::call: return a < p_.functions.size() && has_operands(step) && holds(to, width);
        case Code::fork: return a < p_.functions.size() && has_operands(step);
        case Code::give: return has_operands(step);
        case Code::builtin: return has_operands(step) && holds(to, width);
        case Code::watch: return a < p_.watch_count;
        case Code::watch_place: return holds(a, place_bits);
        case Code::delay: return holds(a, 64);
        case Code::yield: return a < machine::regions;
        case Code::disable: return lies_in(b, c, 0, p_.scopes.size());
        case Code::print: return a < n_.emits.size() && n_.emits[a].is_verbatim;
        case Code::finish: return a <= static_cast<std::uint32_t>(machine::Ending::halt);
        case Code::format: return has_pieces(step);
        case Code::load_element:
            return is_variable(a) && p_.variables[a].width == width && holds(to, width) && holds(b, 1);
        case Code::wait:
        case Code::settle:
        case Code::join:
        case Code::disable_fork: return true;
        default: return false;
        }
    }

    const Netlist& n_;
    const Processes& p_;
    const machine::Function& function_;
    std::uint64_t end_;
};

class ProcessValidator {
public:
    explicit ProcessValidator(const Netlist& netlist) : n_(netlist), p_(*netlist.processes) {}

    void run() const {
        if (!has_valid_memory()) throw Error("the memory of the processes is not valid");
        constexpr std::uint32_t coarsest_precision = 17; // 100 s.
        if (!is_site(p_.display_site) || !is_site(p_.warning_site) || !is_site(p_.file_site) ||
            p_.precision > coarsest_precision || p_.origins.size() != p_.code.size() ||
            (!p_.reasons.empty() && p_.reasons.rbegin()->first >= p_.code.size()))
            throw Error("the processes lack their sites, precision or origins");
        check_all("origin", p_.origins);
        check_all("variable", p_.variables);
        check_all("function", p_.functions);
        check_all("scope", p_.scopes);
        check_all("start", p_.starts);
        check_all("input", p_.inputs);
        check_all("sense", p_.senses);
        check_all("sample", p_.samples);
        if ((p_.functions.empty() ? p_.code.size() : p_.functions[0].first) != 0 ||
            std::ranges::adjacent_find(p_.functions, std::greater_equal(), &machine::Function::first) !=
                p_.functions.end())
            throw Error("the functions of the processes are not in order");
        for (std::size_t i = 0; i < p_.functions.size(); ++i)
            FunctionValidator(n_, p_.functions[i],
                              i + 1 < p_.functions.size() ? p_.functions[i + 1].first : p_.code.size())
                .run();
    }

private:
    template <typename Part>
    void check_all(std::string_view kind, const std::vector<Part>& parts) const {
        for (std::size_t i = 0; i < parts.size(); ++i)
            if (!valid(parts[i])) throw Error("{} {} of the processes is not valid", kind, i);
    }

    bool has_valid_memory() const {
        if (p_.memory >= n_.memories.size() || p_.heap >= n_.memories.size()) return false;
        const Memory& dense = n_.memories[p_.memory];
        const Memory& heap = n_.memories[p_.heap];
        return dense.is_state() && !dense.is_sparse && dense.width == word_bits &&
               dense.depth % machine::page_words == 0 && dense.depth <= machine::heap_limit && heap.is_sparse &&
               heap.is_cleared && heap.width == word_bits && heap.depth == 2 * machine::heap_limit &&
               p_.arena <= dense.depth && p_.arena % 4 == 0 &&
               lies_in(p_.watches, std::max(p_.watch_count, 1U), machine::word::senses + words_for(p_.senses.size()),
                       p_.arena);
    }

    bool is_site(std::uint32_t emit) const { return emit < n_.emits.size() && n_.emits[emit].is_verbatim; }
    bool is_net(NetId net) const { return index_of(net) < n_.cells.size(); }
    bool is_own(std::uint32_t address, std::uint64_t words) const {
        return lies_in(address, words, std::uint64_t{p_.watches} + p_.watch_count, p_.arena);
    }

    bool valid(const Origin& origin) const { return origin.scope < n_.scopes.size() && origin.file < n_.files.size(); }
    bool valid(const machine::Scope& scope) const { return scope.first <= scope.end && scope.end <= p_.code.size(); }
    bool valid(const Processes::Start& start) const { return start.function < p_.functions.size(); }

    bool valid(const machine::Function& function) const {
        return function.first < p_.code.size() && function.frame_words >= machine::frame_header_words &&
               (function.fixed_frame == 0 ? function.frame_words <= machine::largest_heap_frame
                                          : is_own(function.fixed_frame, function.frame_words));
    }

    bool valid(const Processes::Input& input) const {
        return is_net(input.net) && is_own(input.address, words_for(n_.width(input.net)));
    }

    bool valid(const Processes::Sense& sense) const {
        return is_net(sense.net) && sense.edge <= machine::Edge::falling &&
               (sense.edge == machine::Edge::change || n_.width(sense.net) == 1) && is_net(sense.gate) &&
               n_.width(sense.gate) == 1 && sense.watch < p_.watch_count;
    }

    bool valid(const Processes::Sample& sample) const {
        return is_net(sample.net) && sample.reg < n_.registers.size() &&
               n_.registers[sample.reg].initial.width() == n_.width(sample.net);
    }

    bool valid(const Processes::Variable& variable) const {
        if (variable.width == 0 || variable.count == 0) return false;
        if (variable.watch != machine::none && !lies_in(variable.watch, 3, 0, p_.watch_count)) return false;
        const auto matches = [&](const Register& reg) { return reg.initial.width() == variable.width; };
        switch (variable.home) {
        case Processes::Variable::Home::own:
            return is_own(variable.index, std::uint64_t{variable.count} * words_for(variable.width));
        case Processes::Variable::Home::registers:
            return lies_in(variable.index, variable.count, 0, n_.registers.size()) &&
                   std::ranges::all_of(std::span(n_.registers).subspan(variable.index, variable.count), matches);
        case Processes::Variable::Home::memory: {
            if (variable.index >= n_.memories.size()) return false;
            const Memory& memory = n_.memories[variable.index];
            return memory.is_state() && memory.width == variable.width && memory.depth == variable.count;
        }
        }
        return false;
    }

    const Netlist& n_;
    const Processes& p_;
};

} // namespace

void validate_processes(const Netlist& netlist) { ProcessValidator(netlist).run(); }

} // namespace replay
