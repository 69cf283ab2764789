#include "frontend/verilog/prepare/message_writer.hpp"

namespace replay {
namespace {

struct Task {
    Ending ending = Ending::none;
    std::string_view prefix;
    bool ends_line = true;
    bool to_file = false;
    bool is_strobe = false;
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

bool is_console(std::optional<std::int64_t> descriptor) {
    const auto number = static_cast<std::uint32_t>(descriptor.value_or(0));
    return number == 1 || number == 0x8000'0001 || number == 0x8000'0002;
}

} // namespace

bool BodyTranslator::print(const ast::CallExpression& call) {
    const std::string name(call.getSubroutineName());
    const std::optional<Task> task = find_task(name);
    if (!task) return false;
    MessageWriter::Arguments arguments = call.arguments();
    if (task->to_file && !is_console(design.integer(*arguments[0])))
        throw Untranslatable{call.sourceRange.start(),
                             "files cannot be written; print with $display, and read the text with `replay log`"};
    if (task->to_file || (name == "$fatal" && !arguments.empty() && !arguments[0]->isImplicitString()))
        arguments = arguments.subspan(1);

    const auto write = [&](BodyTranslator& body) {
        MessageWriter text(body);
        if (task->ending == Ending::none || (!task->prefix.empty() && !arguments.empty())) {
            text.add_text(task->prefix);
            text.add_arguments(arguments, task->base);
            if (task->ends_line) text.add_text("\n");
        }
        text.message.ending = task->ending;
        text.message.halts = task->ending != Ending::none && name != "$error";
        if (task->ending != Ending::none)
            text.message.reason = assertion_.empty() || task->ending == Ending::finish ? name : assertion_;
        body.out.add(process::Code::print, 0, std::move(text.values),
                     module.add_message(std::move(text.message), *scope_));
    };
    if (!task->is_strobe) {
        write(*this);
        return true;
    }
    BodyTranslator later(module, *scope_);
    later.out.origin = out.origin;
    later.is_sampling = true;
    write(later);
    if (!later.own_.empty())
        throw Untranslatable{call.sourceRange.start(), "$strobe cannot print an input or an automatic variable"};
    out.add(process::Code::strobe, 0, {}, module.add_function(std::move(later.out).finish(process::Exit::Kind::stop)));
    return true;
}

BodyTranslator::ValueId BodyTranslator::formatted(const ast::CallExpression& call, std::size_t first,
                                                  std::uint32_t width) {
    const char last = call.getSubroutineName().back();
    MessageWriter text(*this);
    text.add_arguments(call.arguments().subspan(first), last == 'b' || last == 'o' || last == 'h' ? last : 'd');
    return out.add(process::Code::format, width, std::move(text.values),
                   module.add_message(std::move(text.message), *scope_));
}

void BodyTranslator::load_file(const ast::CallExpression& call) {
    const auto arguments = call.arguments();
    const ast::Expression& memory = arguments[1]->as<ast::AssignmentExpression>().left();
    std::optional<process::Place> array = place(memory);
    if (!array || !memory.type->isUnpackedArray())
        throw Untranslatable{call.sourceRange.start(), "only an array of fixed size can be loaded from a file"};
    process::FileLoad file{.place = out.place(std::move(*array)), .is_hex = call.getSubroutineName() == "$readmemh"};
    const process::Shape shape = shape_of(*memory.type);
    for (std::uint64_t stride = shape.width(); const Dimension& range : shape.unpacked) {
        const std::uint32_t count = process::Shape::count(range);
        file.dimensions.push_back({.bias = -std::int64_t{std::min(range.left, range.right)},
                                   .count = count,
                                   .stride = stride /= count,
                                   .ascending = range.left < range.right});
    }
    const ast::Expression& name = arguments[0]->unwrapImplicitConversions();
    const slang::ConstantValue text = known(name).convertToStr();
    const auto* computed = name.as_if<ast::CallExpression>();
    constexpr std::uint32_t longest_name_bits = 8 * 4096;
    std::vector operands{text ? out.constant(text_constant(text.str()))
                         : computed != nullptr && computed->getSubroutineName() == "$sformatf"
                             ? formatted(*computed, 0, longest_name_bits)
                             : value(name)};
    for (const std::int64_t bound : {memory.type->getFixedRange().lower(), memory.type->getFixedRange().upper()}) {
        const std::size_t index = operands.size() + 1;
        operands.push_back(index < arguments.size()
                               ? out.resize(value(*arguments[index]), 64, arguments[index]->type->isSigned())
                               : out.constant(64, static_cast<std::uint64_t>(bound)));
    }
    out.function.files.push_back(std::move(file));
    out.add(process::Code::load_file, 0, std::move(operands),
            static_cast<std::uint32_t>(out.function.files.size() - 1));
}

void BodyTranslator::set_time_format(const ast::CallExpression& call) {
    const auto arguments = call.arguments();
    std::optional<process::TimeFormat> format;
    if (arguments.size() == 4) {
        const auto unit = design.integer(*arguments[0]);
        const auto decimals = design.integer(*arguments[1]);
        const auto columns = design.integer(*arguments[3]);
        const slang::ConstantValue suffix = design.constant(*arguments[2]).convertToStr();
        constexpr std::int64_t seconds = 15;
        if (unit >= -seconds && unit <= 2 && decimals >= 0 && columns >= 0 && suffix)
            format = {static_cast<std::uint32_t>(*unit + seconds), static_cast<std::uint32_t>(*decimals), suffix.str(),
                      static_cast<std::uint32_t>(*columns)};
    }
    std::optional<process::TimeFormat>& chosen = design.design.time_format;
    if (!format || (chosen && chosen != format))
        throw Untranslatable{call.sourceRange.start(),
                             "$timeformat holds for the whole run; give every call the same constants"};
    chosen = format;
}

bool BodyTranslator::system_task(const ast::CallExpression& call) {
    const std::string_view name = call.getSubroutineName();
    const slang::SourceLocation location = call.sourceRange.start();
    const auto arguments = call.arguments();
    if (print(call) || name == "$fflush") return true;
    if (name == "$readmemh" || name == "$readmemb") {
        load_file(call);
    } else if (name == "$timeformat") {
        set_time_format(call);
    } else if (name == "$sformat" || name.starts_with("$swrite")) {
        const ast::Expression& variable = arguments[0]->as<ast::AssignmentExpression>().left();
        const ValueId text = formatted(call, 1, width_of(*variable.type, location));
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
        design.warn(location, "waveform tasks are ignored; use `replay wave`");
    } else if (name.starts_with("$monitor")) {
        throw Untranslatable{location, "$monitor cannot be simulated; use `always @* $display(...)`"};
    } else if (!call.type->isVoid()) {
        return false;
    } else {
        if (!name.starts_with('$') && !arguments.empty()) width_of(*arguments[0]->type, location);
        throw Untranslatable{location, std::format("{} cannot be simulated; leave it out with `ifdef", name)};
    }
    return true;
}

} // namespace replay
