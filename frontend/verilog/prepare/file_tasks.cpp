// Files, scanning and plusargs (IEEE 1800, 21.3 to 21.6).
#include "frontend/verilog/prepare/message_writer.hpp"

namespace replay {
namespace {

using machine::Builtin;

void check_scalar(const ast::Expression& destination) {
    if (destination.type->isAggregate())
        throw Untranslatable{destination.sourceRange.start(),
                             "text can be read only into a vector, a real or a string"};
}

/// Checks the array of $readmem or $writemem, and gives the type of its words.
const ast::Type& word_type(const ast::Expression& memory) {
    const ast::Type& array = *memory.type;
    const ast::Type* key = array.getAssociativeIndexType();
    if (!array.isUnpackedArray() || !is_plain(*array.getArrayElementType()) || (key != nullptr && !key->isIntegral()))
        throw Untranslatable{memory.sourceRange.start(),
                             "a memory file needs an array of vectors, with integral indices"};
    return element_type(*array.getArrayElementType());
}

} // namespace

const ast::Expression& assigned_side(const ast::Expression& argument) {
    const auto* assignment = argument.as_if<ast::AssignmentExpression>();
    return assignment != nullptr && assignment->isLValueArg() ? assignment->left() : argument;
}

void BodyTranslator::set(const ast::Expression& left, ValueId value) {
    put(left, left.type->isFloating() ? in_precision(value, *left.type) : value,
        [&](std::uint32_t place, ValueId part) { out.store(place, part); });
}

BodyTranslator::ValueId BodyTranslator::open_file(std::vector<ValueId> operands) {
    const ValueId descriptor = builtin(Builtin::open_file, word_bits, std::move(operands));
    builtin(Builtin::start_file, 0, {descriptor});
    return descriptor;
}

BodyTranslator::ValueId BodyTranslator::scan(const ast::CallExpression& call) {
    const auto arguments = call.arguments();
    const bool is_file = call.getSubroutineName() == "$fscanf";
    const ast::Type& text = design.parsed.compilation().getStringType();
    const ValueId source = is_file                             ? value(*arguments[0])
                           : arguments[0]->type->isAggregate() ? stream_as(*arguments[0], text)
                                                               : string_value(*arguments[0]);
    std::vector operands{small(is_file ? machine::Kind::bits : machine::Kind::string), source,
                         string_value(*arguments[1]), MessageWriter::scope_for(*this, *arguments[1]),
                         small(time_unit())};
    std::vector<std::uint32_t> offsets{word_bits};
    for (const ast::Expression* argument : arguments.subspan(2)) {
        const ast::Expression& destination = assigned_side(*argument);
        check_scalar(destination);
        const std::uint32_t width = width_of(*destination.type, destination.sourceRange.start());
        operands.insert(operands.end(), {small(kind_of(*destination.type)), small(width)});
        offsets.push_back(offsets.back() + words_for(width) * word_bits);
    }
    const ValueId results = builtin(Builtin::scan, offsets.back(), std::move(operands));
    const ValueId count = out.slice(results, 0, word_bits);
    for (std::size_t index = 0; index + 2 < arguments.size(); ++index) {
        const ast::Expression& destination = assigned_side(*arguments[index + 2]);
        out.when(out.operate(Op::signed_less, small(index), count),
                 [&] { set(destination, out.slice(results, offsets[index], width_of(*destination.type, {}))); });
    }
    return count;
}

/// $fread
BodyTranslator::ValueId BodyTranslator::read_binary(const ast::CallExpression& call) {
    const auto arguments = call.arguments();
    const ast::Expression& destination = assigned_side(*arguments[0]);
    const ast::Type& type = *destination.type;
    const ValueId descriptor = value(*arguments[1]);
    // Where the file ends within a word, the rest of that keeps its value.
    const auto read_word = [&](const Target& word) {
        const ValueId before = load(word);
        const std::uint32_t width = (out.width(before) + 7) / 8 * 8;
        const ValueId read = builtin(Builtin::read_bytes, word_bits + width, {descriptor, small(width / 8)});
        const ValueId count = out.slice(read, 0, word_bits);
        const ValueId kept = out.operate(Op::shift_right, out.constant({.value = Bits::ones(width)}),
                                         out.operate(Op::multiply, count, small(8)));
        store(word, out.either(out.slice(read, word_bits, width), out.both(out.resize(before, width), kept)));
        return count;
    };
    if (type.isIntegral()) return read_word(target(destination));
    if (type.isAssociativeArray() || !type.getArrayElementType()->isIntegral())
        throw Untranslatable{destination.sourceRange.start(), "$fread fills only a vector, or an array of vectors"};

    const std::uint32_t array = target(destination)[0].first;
    auto [first, end] = address_range(type, array);
    const ValueId lowest = first;
    end = out.operate(Op::add, end, out.constant(64, 1));
    if (arguments.size() > 2 && arguments[2]->kind != ast::ExpressionKind::EmptyArgument)
        first = index_value(*arguments[2]);
    if (arguments.size() > 3) {
        const ValueId asked = out.operate(Op::add, first, index_value(*arguments[3]));
        end = out.choose(out.operate(Op::signed_less, asked, end), asked, end);
    }
    const std::uint32_t total = temporary(small(0));
    const Label done = out.label();
    out.skip_unless(out.invert(out.operate(Op::signed_less, first, lowest)), done);
    count_up(first, end, [&](ValueId index) {
        const ValueId count = read_word({{within(array, element_step(type, index)), element_width(type)}});
        out.store(total, out.operate(Op::add, out.load(total, word_bits), count));
        out.skip_unless(out.truth(count), done);
    });
    out.place(done);
    return out.load(total, word_bits);
}

std::optional<BodyTranslator::ValueId> BodyTranslator::file_function(const ast::CallExpression& call) {
    const std::string_view name = call.getSubroutineName();
    const auto arguments = call.arguments();
    const auto given = [&](std::size_t index) { return value(*arguments[index]); };
    if (name == "$sscanf" || name == "$fscanf") return scan(call);
    if (name == "$fread") return read_binary(call);
    if (name == "$feof") return builtin(Builtin::at_end, word_bits, {given(0)});
    if (name == "$ftell") return builtin(Builtin::tell, word_bits, {given(0)});
    if (name == "$fgetc") return builtin(Builtin::read_letter, word_bits, {given(0)});
    if (name == "$rewind" || name == "$frewind") return builtin(Builtin::seek, word_bits, {given(0)});
    if (name == "$fseek") return builtin(Builtin::seek, word_bits, {given(0), index_value(*arguments[1]), given(2)});
    if (name == "$test$plusargs") return builtin(Builtin::test_plusarg, word_bits, {string_value(*arguments[0])});
    if (name == "$ungetc") {
        const ValueId letter = given(0);
        return builtin(Builtin::unread, word_bits, {given(1), letter});
    }
    if (name == "$fopen") {
        std::vector<ValueId> operands;
        for (const ast::Expression* argument : arguments) operands.push_back(string_value(*argument));
        return open_file(std::move(operands));
    }
    if (name != "$fgets" && name != "$ferror" && name != "$value$plusargs") return {};

    const ast::Expression& destination = assigned_side(*arguments[name == "$fgets" ? 0 : 1]);
    const ast::Type& type = *destination.type;
    check_scalar(destination);
    const std::uint32_t width = width_of(type, destination.sourceRange.start());
    if (name == "$fgets") {
        const ValueId line =
            builtin(Builtin::read_line, handle_bits, {given(1), small(type.isString() ? ~0U : width / 8)});
        // At the end of the file a string becomes empty, and a vector stays as it is.
        out.when(type.isString() ? out.constant(1, 1) : out.truth(line),
                 [&] { set(destination, from_string(line, type)); });
        return builtin(Builtin::length, word_bits, {line});
    }
    if (name == "$ferror") {
        const ValueId error = builtin(Builtin::file_error, word_bits + handle_bits, {given(0)});
        set(destination, from_string(out.slice(error, word_bits, handle_bits), type));
        return error;
    }
    const ValueId found =
        builtin(Builtin::value_plusarg, word_bits + width, {string_value(*arguments[0]), small(kind_of(type))});
    out.when(out.slice(found, 0, 1), [&] { set(destination, out.slice(found, word_bits, width)); });
    return found;
}

std::pair<BodyTranslator::ValueId, BodyTranslator::ValueId> BodyTranslator::address_range(const ast::Type& array,
                                                                                          std::uint32_t place) {
    const auto number = [&](std::int64_t value) { return out.constant(64, static_cast<std::uint64_t>(value)); };
    if (array.hasFixedRange()) return {number(array.getFixedRange().lower()), number(array.getFixedRange().upper())};
    if (array.isAssociativeArray()) return {number(0), out.constant(64, low_mask(std::min(index_width(array), 63U)))};
    const ValueId size = out.resize(size_of(array, out.load(place, handle_bits)), 64);
    return {number(0), out.operate(Op::subtract, size, number(1))};
}

void BodyTranslator::load_file(const ast::CallExpression& call) {
    const auto arguments = call.arguments();
    const ast::Expression& memory = assigned_side(*arguments[1]);
    const ast::Type& type = *memory.type;
    const std::uint32_t width = width_of(word_type(memory), memory.sourceRange.start());
    const std::optional<process::Place> array = place(memory, nullptr, true);
    if (!array) throw Untranslatable{call.sourceRange.start(), "only a variable can be loaded from a file"};
    process::FileLoad file{.place = out.place(*array), .is_hex = call.getSubroutineName() == "$readmemh"};
    const process::Shape shape = shape_of(is_container(type) ? *type.getArrayElementType() : type);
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
    const bool is_formatted = computed != nullptr && computed->getSubroutineName() == "$sformatf";
    const bool is_string = !text && !is_formatted && name.type->isString();
    constexpr std::uint32_t longest_name_bits = 8 * 4096;
    std::vector operands{text           ? out.constant(text_constant(text.str()))
                         : is_formatted ? formatted(*computed, 0, longest_name_bits)
                                        : value(name)};
    const auto [lowest, highest] = address_range(type, file.place);
    operands.push_back(arguments.size() > 2 ? index_value(*arguments[2]) : lowest);
    operands.push_back(arguments.size() > 3 ? index_value(*arguments[3]) : highest);
    if (!is_string && !is_container(type)) {
        out.function.files.push_back(std::move(file));
        out.add(process::Code::load_file, 0, std::move(operands),
                static_cast<std::uint32_t>(out.function.files.size() - 1));
        return;
    }
    operands = {address(file.place), operands[0],        small(is_string), operands[1],
                operands[2],         small(file.is_hex), small(width)};
    if (type.isAssociativeArray())
        operands.insert(operands.end(), {small(index_width(type)), small(key_kind(type)), small(true)});
    else if (is_container(type))
        operands.insert(operands.end(), {lowest, size_of(type, out.load(file.place, handle_bits)), small(true)});
    for (const process::Step& step : file.dimensions)
        operands.insert(operands.end(), {out.constant(64, static_cast<std::uint64_t>(-step.bias)), small(step.count),
                                         small(step.ascending)});
    builtin(type.isAssociativeArray() ? Builtin::load_entries
            : is_container(type)      ? Builtin::load_list
                                      : Builtin::load_memory,
            0, std::move(operands));
}

void BodyTranslator::save_file(const ast::CallExpression& call) {
    const auto arguments = call.arguments();
    const ast::Expression& memory = assigned_side(*arguments[1]);
    const ast::Type& type = *memory.type;
    word_type(memory);
    const std::optional<process::Place> variable = place(memory);
    const std::uint32_t array = variable ? out.place(*variable) : temporary(borrowed(memory));
    const auto [lowest, highest] = address_range(type, array);
    const ValueId first = arguments.size() > 2 ? index_value(*arguments[2]) : lowest;
    const ValueId last = arguments.size() > 3 ? index_value(*arguments[3]) : highest;
    const Label end = out.label();
    if (arguments.size() > 2 && !type.isAssociativeArray()) {
        const auto is_outside = [&](ValueId at) {
            return out.either(out.operate(Op::signed_less, at, lowest), out.operate(Op::signed_less, highest, at));
        };
        out.when(out.either(is_outside(first), is_outside(last)), [&] {
            process::Message warning{.kind = process::Message::Kind::warning};
            warning.parts = {
                {.text = "no file is written, as the start and end addresses must be within the memory\n"}};
            out.add(process::Code::print, 0, {}, module.add_message(std::move(warning), *scope_));
            out.jump(end);
        });
    }
    const ValueId file = open_file({string_value(*arguments[0]), string_constant("w")});

    const auto write_line = [&](std::string_view prefix, ValueId number, std::string_view specifier) {
        if (!prefix.empty()) builtin(Builtin::put_text, 0, {out.constant(text_constant(prefix))});
        builtin(Builtin::put_value, 0, {number, small(false), out.constant(text_constant(specifier))});
        builtin(Builtin::put_text, 0, {out.constant(text_constant("\n"))});
        builtin(Builtin::write_file, 0, {file});
    };
    const std::function<void(const ast::Type&, ValueId)> write_row = [&](const ast::Type& row, ValueId words) {
        if (!row.isUnpackedArray())
            return write_line("", words, call.getSubroutineName() == "$writememh" ? "%h" : "%b");
        each_element(
            row, words, [&](ValueId, ValueId each) { write_row(*row.getArrayElementType(), each); },
            row.getFixedRange().left > row.getFixedRange().right);
    };
    const ValueId descends =
        out.both(out.operate(Op::signed_less, last, first), out.constant(1, arguments.size() > 3 ? 1 : 0));
    if (type.isAssociativeArray()) {
        each_element(type, out.load(array, handle_bits), [&](ValueId key, ValueId row) {
            const ValueId at = out.resize(key, 64);
            const ValueId is_below = out.operate(Op::less, at, out.choose(descends, last, first));
            const ValueId is_above = arguments.size() > 3 ? out.operate(Op::less, out.choose(descends, first, last), at)
                                                          : out.constant(1, 0);
            out.when(out.invert(out.either(is_below, is_above)), [&] {
                write_line("@", key, "%0h");
                write_row(*type.getArrayElementType(), row);
            });
        });
    } else {
        const ValueId span =
            out.choose(descends, out.operate(Op::subtract, first, last), out.operate(Op::subtract, last, first));
        count_up(out.constant(64, 0), out.operate(Op::add, span, out.constant(64, 1)), [&](ValueId done) {
            const ValueId index =
                out.choose(descends, out.operate(Op::subtract, first, done), out.operate(Op::add, first, done));
            write_row(*type.getArrayElementType(),
                      out.load(within(array, element_step(type, index)), element_width(type)));
        });
    }
    builtin(Builtin::close_file, 0, {file});
    out.place(end);
}

} // namespace replay
