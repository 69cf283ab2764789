#include "frontend/verilog/prepare/message_writer.hpp"
#include "support/text/printable.hpp"

#include <slang/syntax/AllSyntax.h>

namespace replay {
namespace {

struct Task {
    Ending ending = Ending::none;
    std::string_view prefix;
    bool ends_line = true;
    bool to_file = false;
    bool is_strobe = false;
    bool is_monitor = false;
    char base = 'd';
};

std::optional<Task> find_task(std::string_view name) {
    static const std::map<std::string_view, Task> tasks{
        {"$display", {}},
        {"$write", {.ends_line = false}},
        {"$strobe", {.is_strobe = true}},
        {"$fdisplay", {.to_file = true}},
        {"$fwrite", {.ends_line = false, .to_file = true}},
        {"$fstrobe", {.to_file = true, .is_strobe = true}},
        {"$monitor", {.is_monitor = true}},
        {"$fmonitor", {.to_file = true, .is_monitor = true}},
        {"$info", {.prefix = "INFO: "}},
        {"$warning", {.prefix = "WARNING: "}},
        {"$error", {.ending = Ending::failure, .prefix = "ERROR: "}},
        {"$fatal", {.ending = Ending::failure, .prefix = "FATAL: "}},
        {"$stop", {.ending = Ending::failure}},
        {"$finish", {.ending = Ending::finish}},
        {"$exit", {.ending = Ending::finish}},
    };
    if (const auto found = tasks.find(name); found != tasks.end()) return found->second;
    const auto found = tasks.find(name.substr(0, name.size() - 1));
    if (found == tasks.end() || std::string_view("boh").find(name.back()) == std::string_view::npos) return {};
    Task task = found->second;
    task.base = name.back();
    return task;
}

bool is_console(std::optional<std::int64_t> descriptor) {
    const auto number = static_cast<std::uint32_t>(descriptor.value_or(0));
    return number == 1 || number == 0x8000'0001 || number == 0x8000'0002;
}

/// $monitor does not print just because time has passed.
bool is_time(const ast::Expression& argument) {
    const auto* call = argument.unwrapImplicitConversions().as_if<ast::CallExpression>();
    return call != nullptr && call->isSystemCall() && call->getSubroutineName().ends_with("time");
}

/// Null unless the argument is the name of a scope or a variable, with any selects.
const ast::Symbol* named_by(const syntax::SyntaxNode& argument, const ast::Scope& scope) {
    const syntax::SyntaxNode* node = &argument;
    while (node != nullptr && !syntax::NameSyntax::isKind(node->kind))
        node = node->getChildCount() == 0 ? nullptr : node->childNode(0);
    if (node == nullptr) return nullptr;
    ast::LookupResult result;
    ast::Lookup::name(node->as<syntax::NameSyntax>(), ast::ASTContext(scope, ast::LookupLocation::max),
                      ast::LookupFlags::ForceHierarchical, result);
    return result.found;
}

// The variables that say which $monitor is the current one, whether it is off, and how often it has been turned on.
constexpr const char* current_monitor = "$monitor";
constexpr const char* monitor_is_off = "$monitoroff";
constexpr const char* monitor_restarts = "$monitoron";

} // namespace

bool BodyTranslator::print(const ast::CallExpression& call) {
    const std::string name(call.getSubroutineName());
    const std::optional<Task> task = find_task(name);
    if (!task) return false;
    MessageWriter::Arguments arguments = call.arguments();
    const bool to_file = task->to_file && !is_console(design.integer(*arguments[0]));
    if (task->to_file || (name == "$fatal" && !arguments.empty() && !arguments[0]->isImplicitString()))
        arguments = arguments.subspan(1);

    const auto write = [&](BodyTranslator& body, std::optional<ValueId> file) {
        MessageWriter text(body);
        // A harness words these itself, and is free to go on after $finish. See hosts/verilator/printer.cpp.
        const bool is_for_harness = process::has_harness(design.design) && (!task->prefix.empty() || name == "$finish");
        if (is_for_harness) {
            text.message.kind = process::Message::Kind::warning;
            text.add_text(name + ' ');
            text.add_scope();
            if (!task->prefix.empty() && !arguments.empty()) {
                text.add_text(": ");
                text.add_arguments(arguments, task->base);
            }
            text.add_text("\n");
            if (name == "$finish") {
                text.print();
                // As under Verilator, it leaves the innermost loop, which may have no other end.
                if (!loops_.empty()) out.jump(loops_.back().end);
                return;
            }
        } else if (task->ending == Ending::none || (!task->prefix.empty() && !arguments.empty())) {
            text.add_text(task->prefix);
            text.add_arguments(arguments, task->base);
            if (task->ends_line) text.add_text("\n");
        }
        text.message.ending = task->ending;
        text.message.halts = task->ending != Ending::none && name != "$error";
        if (task->ending != Ending::none)
            text.message.reason = assertion_.empty() || task->ending == Ending::finish ? name : assertion_;
        file ? text.write_to(*file) : text.print();
    };
    if (task->is_monitor) {
        monitor(call, task->to_file, write);
        return true;
    }
    if (!task->is_strobe) {
        write(*this, to_file ? std::optional(value(*call.arguments()[0])) : std::nullopt);
        return true;
    }
    if (to_file) {
        spawn(Kinship::detached, {value(*call.arguments()[0])},
              [&](BodyTranslator& later, std::span<const ValueId> file) {
                  later.yield(machine::Region::postponed);
                  write(later, file[0]);
              });
        return true;
    }
    BodyTranslator later(module, *scope_);
    later.out.origin = out.origin;
    later.is_sampling = true;
    write(later, {});
    has_refusal |= later.has_refusal;
    if (!later.own_.empty())
        throw Untranslatable{call.sourceRange.start(), "$strobe cannot print an input or an automatic variable"};
    out.add(process::Code::strobe, 0, {}, module.add_function(std::move(later.out).finish(process::Exit::Kind::stop)));
    return true;
}

/// A thread prints at the end of each time step in which an argument has changed. It ends at the next $monitor,
/// or when its file is closed.
void BodyTranslator::monitor(const ast::CallExpression& call, bool to_file,
                             const std::function<void(BodyTranslator&, std::optional<ValueId>)>& write) {
    const auto global = [&](BodyTranslator& body, const char* name) {
        return body.out.load(body.out.variable(module.global(name, word_bits)), word_bits);
    };
    const ValueId given =
        to_file ? value(*call.arguments()[0]) : out.operate(Op::add, global(*this, current_monitor), small(1));
    if (!to_file) out.store(out.variable(module.global(current_monitor, word_bits)), given);
    const auto open_file = [](BodyTranslator& body, ValueId descriptor) {
        return body.builtin(machine::Builtin::file_of, handle_bits, {descriptor});
    };
    const bool shows_strengths = std::ranges::any_of(call.arguments(), [](const ast::Expression* argument) {
        const auto* format = argument->as_if<ast::StringLiteral>();
        return format != nullptr && has_specifier(format->getValue(), "v");
    });
    spawn(Kinship::detached, {given, to_file ? open_file(*this, given) : given},
          [&](BodyTranslator& body, std::span<const ValueId> own) {
              const auto watched = [&] {
                  std::vector<ValueId> values;
                  if (!to_file) values = {global(body, current_monitor), global(body, monitor_restarts)};
                  for (const ast::Expression* argument : call.arguments().subspan(to_file ? 1 : 0)) {
                      if (argument->kind == ast::ExpressionKind::EmptyArgument || is_time(*argument) ||
                          body.known(*argument))
                          continue;
                      if (shows_strengths && argument->type->isIntegral())
                          values.push_back(module.strength_text(body, *argument));
                      values.push_back(has_containers(*argument->type) ? MessageWriter(body).pattern_string(*argument)
                                                                       : body.value(*argument));
                  }
                  if (values.empty()) values.push_back(body.small(0));
                  return values;
              };
              body.out.forever([&](Label end) {
                  body.yield(machine::Region::postponed);
                  const ValueId current = to_file ? open_file(body, own[0]) : global(body, current_monitor);
                  body.out.skip_unless(body.out.operate(Op::equal, current, own[1]), end);
                  if (to_file) {
                      write(body, own[0]);
                  } else {
                      body.out.when(body.out.invert(body.out.truth(global(body, monitor_is_off))),
                                    [&] { write(body, {}); });
                  }
                  body.wait_for_change(watched);
              });
          });
}

/// As a vector, or with a width of 0 as a string.
BodyTranslator::ValueId BodyTranslator::formatted(const ast::CallExpression& call, std::size_t first,
                                                  std::uint32_t width) {
    const std::string_view name = call.getSubroutineName();
    MessageWriter text(*this);
    if (name.starts_with("$swrite"))
        text.add_arguments(call.arguments().subspan(first), name == "$swrite" ? 'd' : name.back());
    else
        text.add_formatted(call.arguments().subspan(first));
    return width == 0 ? text.take_string() : text.take_bits(width);
}

void BodyTranslator::print_time_scale(const ast::CallExpression& call) {
    const ast::InstanceBodySymbol* body = scope_->getContainingInstance();
    const ast::Scope* named = body != nullptr ? body : scope_;
    while (named->asSymbol().kind == ast::SymbolKind::Subroutine ||
           named->asSymbol().kind == ast::SymbolKind::StatementBlock)
        named = named->asSymbol().getParentScope();
    std::string member;
    if (!call.arguments().empty()) {
        const ast::Symbol* symbol = call.arguments()[0]->getSymbolReference();
        if (symbol == nullptr || (!symbol->isValue() && symbol->kind != ast::SymbolKind::Instance))
            throw Untranslatable{call.sourceRange.start(), "$printtimescale takes an instance"};
        named = symbol->isValue() ? symbol->getParentScope() : &symbol->as<ast::InstanceSymbol>().body;
        if (symbol->isValue()) member = std::format(".{}", symbol->name);
    }
    const process::Message message{
        .parts = {{.text = "Time scale of (", .kind = process::MessagePart::Kind::path, .specifier = "%0s"},
                  {.text = std::format("{}) is {}\n", member,
                                       named->getTimeScale().value_or(slang::TimeScale()).toString())}}};
    out.add(process::Code::print, 0, {}, module.add_message(message, *named));
}

/// Logic takes the format for the whole run, which is right only if all calls agree.
void BodyTranslator::set_time_format(const ast::CallExpression& call) {
    const auto arguments = call.arguments();
    std::optional<process::TimeFormat> format;
    std::vector<ValueId> operands;
    if (arguments.size() == 4) {
        const auto unit = design.integer(*arguments[0]);
        const auto decimals = design.integer(*arguments[1]);
        const auto columns = design.integer(*arguments[3]);
        const slang::ConstantValue suffix = design.constant(arguments[2]->unwrapImplicitConversions()).convertToStr();
        constexpr std::int64_t seconds = 15;
        if (unit >= -seconds && unit <= 2 && decimals >= 0 && columns >= 0 && suffix)
            format = {static_cast<std::uint32_t>(*unit + seconds), static_cast<std::uint32_t>(*decimals), suffix.str(),
                      static_cast<std::uint32_t>(*columns)};
        operands = {index_value(*arguments[0]), index_value(*arguments[1]), index_value(*arguments[3]),
                    small(suffix ? machine::Kind::bits : machine::Kind::string),
                    suffix ? out.constant(text_constant(suffix.str())) : string_value(*arguments[2])};
    } else if (!arguments.empty()) {
        throw Untranslatable{call.sourceRange.start(), "$timeformat takes four arguments, or none"};
    }
    std::optional<process::TimeFormat>& chosen = design.design.time_format;
    design.design.time_format_varies |= !format || (chosen && chosen != format);
    if (!chosen) chosen = format;
    out.add({.code = process::Code::builtin,
             .is_signed = format.has_value(),
             .index = static_cast<std::uint32_t>(machine::Builtin::set_time_format),
             .operands = std::move(operands)});
}

void BodyTranslator::advise_on_waves(const ast::CallExpression& call) {
    if (call.getSubroutineName() == "$dumpfile" && !call.arguments().empty())
        if (const slang::ConstantValue name =
                design.constant(call.arguments()[0]->unwrapImplicitConversions()).convertToStr())
            design.dump_file = name.str();
    if (call.getSubroutineName() != "$dumpvars") return;
    std::string patterns;
    const auto* written = call.syntax != nullptr ? call.syntax->as_if<syntax::InvocationExpressionSyntax>() : nullptr;
    const bool has_list = written != nullptr && written->arguments != nullptr;
    for (std::size_t index = 1; has_list && index < written->arguments->parameters.size(); ++index) {
        const ast::Symbol* symbol = named_by(*written->arguments->parameters[index], *scope_);
        const std::string name = symbol == nullptr ? "" : design.signal_name(*symbol);
        if (name.empty()) {
            patterns.clear();
            break;
        }
        patterns += " " + shell_word(symbol->isValue() ? name : name + ".*");
    }
    design.warn(
        call.sourceRange.start(),
        std::format("$dumpvars writes nothing; record with `-o run.ckpt`, and then run `replay wave run.ckpt -o {}{}`",
                    shell_word(design.dump_file), patterns));
}

bool BodyTranslator::system_task(const ast::CallExpression& call) {
    const std::string_view name = call.getSubroutineName();
    const slang::SourceLocation location = call.sourceRange.start();
    const auto arguments = call.arguments();
    if (print(call)) return true;
    if (name == "$readmemh" || name == "$readmemb") {
        load_file(call);
    } else if (name == "$writememh" || name == "$writememb") {
        save_file(call);
    } else if (name == "$fclose") {
        builtin(machine::Builtin::close_file, 0, {value(*arguments[0])});
    } else if (name == "$fflush") {
        if (!arguments.empty())
            out.add({.code = process::Code::builtin,
                     .is_signed = true,
                     .index = static_cast<std::uint32_t>(machine::Builtin::flush_file),
                     .operands = {value(*arguments[0])}});
    } else if (name == "$printtimescale") {
        print_time_scale(call);
    } else if (name == "$timeformat") {
        set_time_format(call);
    } else if (name == "$sformat" || name.starts_with("$swrite")) {
        const ast::Expression& variable = arguments[0]->as<ast::AssignmentExpression>().left();
        const ValueId text = formatted(call, 1, variable.type->isString() ? 0 : width_of(*variable.type, location));
        if (is_container(*variable.type)) throw Untranslatable{location, "text can go only to a vector or a string"};
        store(target(variable), text);
    } else if (name.starts_with("$assert")) {
        assertion_control(call);
    } else if (name == "$cast") {
        const Label end = out.label();
        out.skip_unless(out.invert(cast(call)), end);
        out.add(process::Code::print, 0, {},
                module.add_message({.ending = Ending::failure, .reason = "$cast"}, *scope_));
        out.place(end);
    } else if (name.starts_with("$dump")) {
        advise_on_waves(call);
    } else if (name == "$monitoron" || name == "$monitoroff") {
        out.store(out.variable(module.global(monitor_is_off, word_bits)), small(name == "$monitoroff"));
        const std::uint32_t restarts = out.variable(module.global(monitor_restarts, word_bits));
        out.store(restarts, out.operate(Op::add, out.load(restarts, word_bits), small(1)));
    } else if (!call.type->isVoid()) {
        return false;
    } else {
        system_function(call, 0);
    }
    return true;
}

} // namespace replay
