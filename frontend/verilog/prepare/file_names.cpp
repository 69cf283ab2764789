// Finds the names under which a design may read files, so that a run can store those files before they are opened.
//
// Every assignment, initial value, argument and `return` is a flow into a declaration, whichever instance it is in and
// whenever it happens. The names of a call are all that can flow into its argument.
//
//     name = $sformatf("bank%0d.hex", n);  load(name);  task load(string f); $readmemh(f, rom);    gives
//     bank<digits>.hex
#include "frontend/verilog/prepare/file_names.hpp"

#include "design/passes/limits.hpp"

#include <algorithm>
#include <set>
#include <slang/ast/ASTVisitor.h>
#include <unordered_set>

namespace replay {
namespace {

class NameFlows : public ast::ASTVisitor<NameFlows, ast::VisitFlags::AllGood> {
public:
    using Names = std::set<std::string>;
    using Arguments = std::span<const ast::Expression* const>;

    std::vector<const ast::CallExpression*> reads;

    void handle(const ast::InstanceSymbol& instance) {
        const ast::InstanceBodySymbol* body =
            instance.getCanonicalBody() != nullptr ? instance.getCanonicalBody() : &instance.body;
        if (bodies_.insert(body).second) body->visit(*this);
    }

    void handle(const ast::GenerateBlockSymbol& block) {
        if (!block.isUninstantiated) visitDefault(block);
    }

    void handle(const ast::VariableSymbol& variable) {
        add(&variable, variable.getInitializer());
        visitDefault(variable);
    }

    void handle(const ast::FormalArgumentSymbol& argument) { add(&argument, argument.getDefaultValue()); }

    void handle(const ast::SubroutineSymbol& subroutine) {
        const ast::Symbol* outer = std::exchange(result_, subroutine.returnValVar);
        visitDefault(subroutine);
        result_ = outer;
    }

    void handle(const ast::ReturnStatement& statement) {
        add(result_, statement.expr);
        visitDefault(statement);
    }

    void handle(const ast::AssignmentExpression& assignment) {
        add(root_of(assignment.left()), &assignment.right());
        visitDefault(assignment);
    }

    void handle(const ast::CallExpression& call) {
        const Arguments arguments = call.arguments();
        const std::string_view name = call.getSubroutineName();
        if (!call.isSystemCall()) {
            const auto formals = std::get<0>(call.subroutine)->getArguments();
            for (std::size_t i = 0; i < std::min(formals.size(), arguments.size()); ++i) add(formals[i], arguments[i]);
        } else if (arguments.size() > 1) {
            if (name == "$fopen" || name.starts_with("$readmem")) reads.push_back(&call);
            if (name == "$sformat" || name == "$swrite") add(root_of(*arguments[0]), &call);
            if (name == "$value$plusargs") add(root_of(*arguments[1]), &call);
            if (name == "push_back" || name == "push_front") add(root_of(*arguments[0]), arguments[1]);
        }
        visitDefault(call);
    }

    Names names_of(const ast::Expression& value) {
        using Kind = ast::ExpressionKind;
        switch (value.kind) {
        case Kind::StringLiteral: return {std::string(value.as<ast::StringLiteral>().getValue())};
        case Kind::Conversion: return names_of(value.as<ast::ConversionExpression>().operand());
        case Kind::NamedValue:
        case Kind::HierarchicalValue:
        case Kind::ElementSelect: return names_in(root_of(value));
        case Kind::ConditionalOp: {
            const auto& choice = value.as<ast::ConditionalExpression>();
            return any_of(std::array{&choice.left(), &choice.right()});
        }
        case Kind::SimpleAssignmentPattern:
            return any_of(value.as<ast::SimpleAssignmentPatternExpression>().elements());
        case Kind::Concatenation: {
            const Arguments parts = value.as<ast::ConcatenationExpression>().operands();
            if (value.type->isUnpackedArray()) return any_of(parts);
            Names names{""};
            for (const ast::Expression* part : parts) names = joined(names, names_of(*part));
            return names;
        }
        case Kind::Call: return names_from(value.as<ast::CallExpression>());
        default: return {};
        }
    }

private:
    static constexpr std::size_t most_names = 256; ///< Of one value.

    static const ast::Symbol* root_of(const ast::Expression& place) {
        if (const auto* output = place.as_if<ast::AssignmentExpression>()) return root_of(output->left());
        if (const auto* select = place.as_if<ast::ElementSelectExpression>()) return root_of(select->value());
        return ast::ValueExpressionBase::isKind(place.kind) ? &place.as<ast::ValueExpressionBase>().symbol : nullptr;
    }

    void add(const ast::Symbol* target, const ast::Expression* value) {
        if (value == nullptr) return;
        if (target != nullptr && target->kind != ast::SymbolKind::Net) flows_[target->location].push_back(value);
    }

    static Names joined(const Names& starts, const Names& ends) {
        Names names;
        for (const std::string& start : starts)
            for (const std::string& end : ends)
                if (names.size() < most_names && start.size() + end.size() <= max_path_bytes) names.insert(start + end);
        return names;
    }

    Names any_of(Arguments values) {
        Names names;
        for (const ast::Expression* value : values)
            if (names.size() < most_names) names.merge(names_of(*value));
        return names;
    }

    static Names names_in(const slang::ConstantValue& value) {
        Names names;
        if (value.isUnpacked())
            for (const slang::ConstantValue& element : value.elements()) names.merge(names_in(element));
        if (value.isString() || value.isInteger()) names.insert(value.convertToStr().str());
        return names;
    }

    Names names_in(const ast::Symbol* symbol) {
        if (symbol == nullptr) return {};
        if (const auto* parameter = symbol->as_if<ast::ParameterSymbol>()) return names_in(parameter->getValue());
        // A value that flows back into itself adds nothing.
        if (!known_.try_emplace(symbol->location).second) return known_[symbol->location];
        const std::vector<const ast::Expression*> values = flows_[symbol->location];
        Names names = any_of(values);
        return known_[symbol->location] = std::move(names);
    }

    Names names_from(const ast::CallExpression& call) {
        if (!call.isSystemCall()) return names_in(std::get<0>(call.subroutine)->returnValVar);
        const std::string_view name = call.getSubroutineName();
        const Arguments arguments = call.arguments();
        if (name.starts_with("pop_")) return names_of(*arguments[0]);
        const bool has_target = name == "$sformat" || name == "$swrite";
        if (!has_target && name != "$sformatf" && name != "$psprintf" && name != "$value$plusargs") return {};
        Names names;
        for (const std::string& format : names_of(*arguments[has_target ? 1 : 0])) {
            if (name != "$value$plusargs") {
                names.merge(formatted(format, arguments.subspan(has_target ? 2 : 1)));
            } else if (format.ends_with('s') || format.ends_with('S')) {
                names.insert(Invocation::Read::plusarg + format.substr(0, format.find('%')) +
                             Invocation::Read::plusarg);
            }
        }
        return names;
    }

    Names formatted(std::string_view format, Arguments values) {
        Names names{""};
        for (std::size_t at = 0, next = 0; at < format.size(); ++at) {
            Names part{std::string(1, format[at])};
            if (format[at] == '%') {
                at = format.find_first_not_of("0123456789", at + 1);
                const char letter = at < format.size() ? static_cast<char>(format[at] | ' ') : '\0';
                if (letter != '%' && next++ >= values.size()) return {};
                if (letter == 's')
                    part = names_of(*values[next - 1]);
                else if (letter == 'd' || letter == 'o' || letter == 'b')
                    part = {std::string(1, Invocation::Read::decimal)};
                else if (letter == 'h' || letter == 'x')
                    part = {std::string(1, Invocation::Read::hexadecimal)};
                else if (letter != '%')
                    return {};
            }
            names = joined(names, part);
        }
        return names;
    }

    std::unordered_set<const ast::InstanceBodySymbol*> bodies_;
    const ast::Symbol* result_ = nullptr;
    // By the place of the declaration.
    std::map<slang::SourceLocation, std::vector<const ast::Expression*>> flows_;
    std::map<slang::SourceLocation, Names> known_;
};

bool mentions_reading(const slang::SourceManager& files) {
    return std::ranges::any_of(files.getAllBuffers(), [&](slang::BufferID buffer) {
        const std::string_view text = files.isFileLoc({buffer, 0}) ? files.getSourceText(buffer) : "";
        return text.find("$fopen") != text.npos || text.find("$readmem") != text.npos;
    });
}

} // namespace

std::vector<FileName> find_file_names(const ParsedDesign& parsed) {
    if (!mentions_reading(parsed.files())) return {};
    NameFlows flows;
    parsed.compilation().getRoot().visit(flows);
    std::vector<FileName> found;
    for (const ast::CallExpression* call : flows.reads) {
        const bool opens = call->getSubroutineName() == "$fopen";
        const NameFlows::Names modes = opens ? flows.names_of(*call->arguments()[1]) : NameFlows::Names();
        if (!modes.empty() &&
            std::ranges::none_of(modes, [](const std::string& mode) { return !mode.starts_with('w'); }))
            continue;
        NameFlows::Names names = flows.names_of(*call->arguments()[0]);
        // The empty name stands for all that the flows have missed.
        const ast::Expression* name = call->arguments()[0];
        while (const auto* conversion = name->as_if<ast::ConversionExpression>()) name = &conversion->operand();
        if (name->kind != ast::ExpressionKind::StringLiteral) names.emplace();
        for (const std::string& one : names) found.push_back({one, parsed.place(call->sourceRange.start()), !opens});
    }
    return found;
}

void add_reads(std::span<const FileName> names, Netlist& netlist) {
    if (!netlist.processes) return;
    std::set<std::pair<std::string_view, std::uint32_t>> lines;
    for (const Origin& origin : netlist.processes->origins) lines.emplace(netlist.files[origin.file], origin.line);
    std::set<Invocation::Read> reads;
    for (const auto& [pattern, place, may_be_logic] : names) {
        const bool is_read = !may_be_logic || lines.contains({place.file, place.line});
        if (is_read && pattern.size() <= max_path_bytes && reads.size() < max_streams / 2 &&
            std::ranges::count(netlist.files, place.file) != 0)
            reads.insert({pattern, place.file});
    }
    netlist.invocation.reads.assign(reads.begin(), reads.end());
}

} // namespace replay
