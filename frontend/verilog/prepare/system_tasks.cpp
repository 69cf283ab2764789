#include "frontend/verilog/prepare/system_tasks.hpp"

#include "frontend/verilog/prepare/message.hpp"

#include <slang/ast/symbols/CompilationUnitSymbols.h>
#include <slang/ast/symbols/InstanceSymbols.h>
#include <slang/ast/types/Type.h>

namespace replay {
namespace {

struct Task {
    SiteKind kind = SiteKind::print;
    Ending ending = Ending::none;
    std::string_view prefix;
    bool ends_line = true;
    bool to_file = false;
    char base = 'd';
};

std::optional<Task> find_task(std::string_view name) {
    static const std::map<std::string_view, Task> tasks{
        {"$display", {}},
        {"$write", {.ends_line = false}},
        {"$strobe", {.kind = SiteKind::strobe}},
        {"$fdisplay", {.to_file = true}},
        {"$fwrite", {.ends_line = false, .to_file = true}},
        {"$fstrobe", {.kind = SiteKind::strobe, .to_file = true}},
        {"$info", {.prefix = "INFO: "}},
        {"$warning", {.prefix = "WARNING: "}},
        {"$error", {.ending = Ending::failure, .prefix = "ERROR: "}},
        {"$fatal", {.ending = Ending::failure, .prefix = "FATAL: "}},
        {"$stop", {.ending = Ending::failure}},
        {"$finish", {.ending = Ending::finish}},
    };
    if (const auto found = tasks.find(name); found != tasks.end()) return found->second;
    const auto found = tasks.find(name.substr(0, name.size() - 1));
    if (found == tasks.end()) return {};
    Task task = found->second;
    task.base = name.back();
    return task;
}

bool is_console(const Rewrite& rewrite, const ast::Expression& descriptor) {
    const auto number = static_cast<std::uint32_t>(rewrite.integer(descriptor).value_or(0));
    return number == 1 || number == 0x8000'0001 || number == 0x8000'0002;
}

} // namespace

const ast::Scope& scope_of(const ast::CallExpression& call) {
    return *std::get<ast::CallExpression::SystemCallInfo>(call.subroutine).scope;
}

PrintingTasks::PrintingTasks(Rewrite& rewrite, const Walk& walk) : rewrite_(rewrite), walk_(walk) {
    find_time_format();
}

void PrintingTasks::find_time_format() {
    std::optional<TimeFormat> chosen;
    precision_ = exponent_of(rewrite_.design.top().body.getTimeScale().value().precision);
    const auto on_symbol = [&](const ast::Symbol& symbol) {
        if (const auto* body = symbol.as_if<ast::InstanceBodySymbol>())
            precision_ = std::min(precision_, exponent_of(body->getTimeScale().value().precision));
        return !symbol.isScope() || !symbol.as<ast::Scope>().isUninstantiated();
    };
    const auto on_expression = [&](const ast::Expression& expression) {
        const auto* call = expression.as_if<ast::CallExpression>();
        if (call == nullptr || call->getSubroutineName() != "$timeformat" || call->arguments().size() != 4)
            return false;
        const auto arguments = call->arguments();
        const auto unit = rewrite_.integer(*arguments[0]);
        const auto decimals = rewrite_.integer(*arguments[1]);
        const auto width = rewrite_.integer(*arguments[3]);
        const slang::ConstantValue suffix = rewrite_.constant(*arguments[2]);
        std::optional<TimeFormat> format;
        if (unit && decimals && width && suffix)
            format = {static_cast<int>(*unit) + 15, static_cast<int>(*decimals), suffix.convertToStr().str(),
                      static_cast<std::size_t>(*width)};
        if (!format || (chosen && chosen != format))
            rewrite_.refuse(call->sourceRange.start(),
                            "$timeformat holds for the whole run; give every call the same constants");
        chosen = format;
        return false;
    };
    Walk{.symbol = on_symbol, .expression = on_expression}(rewrite_.design.top());
    time_format_ = chosen.value_or(TimeFormat{.exponent = precision_});
}

bool PrintingTasks::rewrite(const ast::CallExpression& call, const syntax::SyntaxNode& statement,
                            const std::string& assertion) {
    const std::string name(call.getSubroutineName());
    const slang::SourceLocation location = call.sourceRange.start();
    const auto task = find_task(name);
    if (!task) return false;
    Message::Arguments arguments = call.arguments();
    if (task->to_file && !is_console(rewrite_, *arguments[0]))
        rewrite_.refuse(location, "files cannot be written; print with $display, and read the text with `replay log`");
    if (task->to_file || (name == "$fatal" && !arguments.empty() && !arguments[0]->isImplicitString()))
        arguments = arguments.subspan(1);

    Message message(rewrite_, walk_, scope_of(call), time_format_, precision_);
    if (task->ending == Ending::none || (!task->prefix.empty() && !arguments.empty())) {
        message.add_text(task->prefix);
        message.add_arguments(arguments, task->base);
        if (task->ends_line) message.add_text("\n");
    }
    if (formats_.try_emplace(&statement, message.parts).first->second != message.parts)
        rewrite_.refuse(location, "this format differs between instances; pass the part that differs with %s or %d");
    Site site{
        .kind = task->kind, .place = rewrite_.design.place(location), .format = message.parts, .ending = task->ending};
    if (task->ending != Ending::none)
        site.reason = assertion.empty() || task->ending == Ending::finish ? name : assertion;
    rewrite_.replacements[&statement] = rewrite_.marker(site, scope_of(call), message.values);
    return true;
}

bool rewrite_system_function(Rewrite& rewrite, const ast::CallExpression& call) {
    static const std::set<std::string_view> known_to_yosys{"$signed", "$unsigned", "$countones", "$clog2", "$past"};
    const std::string_view name = call.getSubroutineName();
    const slang::SourceLocation location = call.sourceRange.start();
    if (known_to_yosys.contains(name) || !name.starts_with('$')) return true;
    Code& replacement = rewrite.replacements[call.syntax];
    if (name == "$time" || name == "$stime") {
        const Code time =
            rewrite.time(scope_of(call), exponent_of(scope_of(call).getTimeScale().value().base), location);
        replacement = name == "$time" ? time : Code{"32'(", time, ")"};
        return false;
    }
    if (name.ends_with("$plusargs") || name == "$isunknown") {
        if (name != "$isunknown") rewrite.warn(location, "plusargs are never set; use a parameter or an input");
        replacement = name == "$isunknown" ? "1'b0" : "0";
        return false;
    }
    if (name == "$random" || name.starts_with("$urandom"))
        rewrite.refuse(location,
                       std::format("{} cannot be replayed; add an input and set it to \"random\" in sim.toml", name));

    const Code value = call.arguments().size() == 1 ? Code(*call.arguments()[0]) : Code();
    const Code lowest{"$unsigned(1'(", value, "))"};
    const std::map<std::string_view, Code> expansions{
        {"$onehot", {"($countones(", value, ") == 1)"}},
        {"$onehot0", {"($countones(", value, ") <= 1)"}},
        {"$sampled", {"(", value, ")"}},
        {"$rose", {"(", lowest, "&& !$past(", lowest, "))"}},
        {"$fell", {"(!", lowest, "&& $past(", lowest, "))"}},
        {"$stable", {"({", value, "} == $past({", value, "}))"}},
        {"$changed", {"({", value, "} != $past({", value, "}))"}},
    };
    if (value.pieces().empty() || !expansions.contains(name))
        rewrite.refuse(location,
                       std::format("{} cannot be simulated here; compute the value in synthesizable code", name));
    replacement = expansions.at(name);
    return true;
}

} // namespace replay
