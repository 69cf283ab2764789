// Variables, selects and assignments.
#include "frontend/verilog/prepare/body_translator.hpp"
#include "frontend/verilog/prepare/sampled_containers.hpp"

namespace replay {
namespace {

/// What a select or a member access is applied to. Null for anything else.
const ast::Expression* whole_of(const ast::Expression& expression) {
    if (const auto* element = expression.as_if<ast::ElementSelectExpression>()) return &element->value();
    if (const auto* range = expression.as_if<ast::RangeSelectExpression>()) return &range->value();
    if (const auto* member = expression.as_if<ast::MemberAccessExpression>()) return &member->value();
    return nullptr;
}

/// What a port of a modport stands for. Null for anything else.
const ast::Expression* behind_modport(const ast::Expression& expression) {
    const auto* name = expression.as_if<ast::ValueExpressionBase>();
    const auto* port = name == nullptr ? nullptr : name->symbol.as_if<ast::ModportPortSymbol>();
    return port == nullptr ? nullptr : port->getConnectionExpr();
}

/// Whether it selects what has no place of its own: a letter of a string, or a slice of a list.
bool is_computed_select(const ast::Expression& expression) {
    const ast::Expression* whole = whole_of(expression);
    return whole != nullptr && (whole->type->isString() ||
                                (expression.kind == ast::ExpressionKind::RangeSelect && is_container(*whole->type)));
}

std::uint32_t total_width(const BodyTranslator::Target& target) {
    std::uint32_t width = 0;
    for (const auto& [place, bits] : target) width += bits;
    return width;
}

} // namespace

process::Place BodyTranslator::place(const ast::ValueSymbol& variable, slang::SourceLocation use) {
    if (const auto known = own_.find(&variable); known != own_.end()) return known->second;
    const ast::Symbol* outer = &variable.getParentScope()->asSymbol();
    while (outer->kind == ast::SymbolKind::StatementBlock) outer = &outer->getParentScope()->asSymbol();
    const bool is_foreign = outer->kind == ast::SymbolKind::Subroutine && outer != subroutine_;
    const bool is_automatic = variable.kind == ast::SymbolKind::Variable ||
                              variable.kind == ast::SymbolKind::FormalArgument ||
                              variable.kind == ast::SymbolKind::Iterator;
    if (ModuleTranslator::is_static(variable) || is_foreign || !is_automatic)
        return {.index = module.variable(variable, use)};
    width_of(variable.getType(), use);
    return own_[&variable] = out.function.places[out.local(shape_of(variable.getType()))];
}

process::Step BodyTranslator::step(const ast::Expression& select) {
    const slang::SourceLocation location = select.sourceRange.start();
    const ast::Type& whole = *whole_of(select)->type;
    if (const std::string_view refusal = type_refusal(whole); !refusal.empty())
        throw Untranslatable{location, std::string(refusal)};
    if (whole.isVirtualInterface())
        throw Untranslatable{location, "this cannot go through a virtual interface; use a variable in between"};
    if (const auto* member = select.as_if<ast::MemberAccessExpression>())
        return {.bias = field_offset(whole, member->member),
                .count = width_of(whole, location),
                .length = width_of(*select.type, location)};
    if (is_container(whole)) return container_step(select.as<ast::ElementSelectExpression>());

    const slang::ConstantRange range = whole.getFixedRange();
    process::Step step{.bias = -std::int64_t{range.lower()},
                       .count = range.width(),
                       .stride = stored_width(whole) / range.width(),
                       .ascending = range.left < range.right};
    step.length = static_cast<std::uint32_t>(stored_width(*select.type) / step.stride);
    const auto* part = select.as_if<ast::RangeSelectExpression>();
    const ast::Expression& index =
        part != nullptr ? part->left() : select.as<ast::ElementSelectExpression>().selector();
    if (part != nullptr && (part->getSelectionKind() == ast::RangeSelectionKind::IndexedDown ||
                            (part->getSelectionKind() == ast::RangeSelectionKind::Simple &&
                             design.integer(index) > design.integer(part->right()))))
        step.bias -= step.length - 1;
    if (const slang::ConstantValue constant = known(index); constant.isInteger()) {
        const std::optional<std::int64_t> number = constant.integer().as<std::int64_t>();
        step.bias = number && std::abs(*number >> 1) <= UINT32_MAX ? step.bias + *number : step.count;
        return step;
    }
    step.index = value(index);
    step.is_signed = index.type->isSigned();
    return step;
}

std::optional<process::Place> BodyTranslator::place(const ast::Expression& expression, const ast::ValueSymbol** root,
                                                    bool is_written) {
    if (const ast::Expression* inner = behind_modport(expression)) return place(*inner, root, is_written);
    if (const auto* name = expression.as_if<ast::ValueExpressionBase>()) {
        if (name->symbol.kind != ast::SymbolKind::Net && !ast::VariableSymbol::isKind(name->symbol.kind)) return {};
        if (design.lasting_value(name->symbol)) return {};
        if (root != nullptr) *root = &name->symbol;
        return place(name->symbol, expression.sourceRange.start());
    }
    const ast::Expression* whole = whole_of(expression);
    if (whole == nullptr || is_computed_select(expression) || whole->type->isVirtualInterface()) return {};
    std::optional<process::Place> found = place(*whole, root, is_written);
    if (!found) return {};
    const process::Step next = step(expression);
    if (is_written && whole->type->isQueue()) {
        const std::uint32_t queue = out.place(*found);
        builtin(machine::Builtin::reach, 0, {address(queue), small(next.stride), *next.index});
        keep_bound(*whole->type, queue);
    }
    found->steps.push_back(next);
    return found;
}

BodyTranslator::ValueId BodyTranslator::selected(const ast::Expression& expression, std::uint32_t width) {
    if (is_sampling && is_in_container(expression)) {
        if (const std::optional<ValueId> held = sampled_apart(*this, expression)) return *held;
    } else if (std::optional<process::Place> variable = place(expression)) {
        return out.add(is_sampling ? process::Code::sample : process::Code::load, width, {},
                       out.place(std::move(*variable)));
    }
    if (const ast::Expression* inner = behind_modport(expression)) return borrowed(*inner);
    if (const ast::Expression* whole = whole_of(expression)) {
        if (const auto* slice = expression.as_if<ast::RangeSelectExpression>();
            slice != nullptr && is_container(*whole->type))
            return list_slice(*slice);
        const ValueId all = borrowed(*whole);
        if (whole->type->isString()) return element(*whole->type, all, bounds(expression).first);
        return out.add(process::Code::select, width, {all}, out.place(process::Place{.steps = {step(expression)}}));
    }
    // slang takes a parameter that is named through the hierarchy for no constant, in some places.
    const ast::ValueSymbol& symbol = expression.as<ast::ValueExpressionBase>().symbol;
    if (const auto* parameter = symbol.as_if<ast::ParameterSymbol>();
        parameter != nullptr && !parameter->getValue().bad())
        return constant_of(parameter->getValue(), *expression.type);
    if (const auto* delay = symbol.as_if<ast::SpecparamSymbol>(); delay != nullptr && !delay->getValue().bad())
        return constant_of(delay->getValue(), *expression.type);
    throw Untranslatable{expression.sourceRange.start(),
                         std::format("'{}' has no value that can be simulated", symbol.name)};
}

BodyTranslator::Target BodyTranslator::target(const ast::ValueSymbol& variable) {
    return {{out.place(place(variable, variable.location)), width_of(variable.getType(), variable.location)}};
}

BodyTranslator::Target BodyTranslator::target(const ast::Expression& expression) {
    const slang::SourceLocation location = expression.sourceRange.start();
    const std::uint32_t width = width_of(*expression.type, location);
    if (const auto* output = expression.as_if<ast::AssignmentExpression>()) return target(output->left());
    if (const auto* parts = expression.as_if<ast::ConcatenationExpression>()) {
        Target all;
        for (const ast::Expression* part : parts->operands()) {
            const Target some = target(*part);
            all.insert(all.begin(), some.begin(), some.end());
        }
        return all;
    }
    std::optional<process::Place> found = place(expression, nullptr, true);
    if (!found) {
        if (const ast::Expression* inner = behind_modport(expression)) return target(*inner);
        // An array of instances takes slices of a concatenation.
        const ast::Expression* whole = whole_of(expression);
        const process::Step part =
            whole != nullptr && !is_computed_select(expression) ? step(expression) : process::Step{.index = 0};
        if (part.index)
            throw Untranslatable{location, "this cannot be assigned in a simulation; assign its variables one by one"};
        auto offset = static_cast<std::int64_t>(part.stride) *
                      (part.ascending ? part.count - part.length - part.bias : part.bias);
        Target some;
        for (const auto& [index, bits] : target(*whole)) {
            const std::int64_t low = std::max<std::int64_t>(offset, 0);
            if (const std::int64_t count = std::min<std::int64_t>(offset + width, bits) - low; count > 0) {
                process::Place narrower = out.function.places[index];
                narrower.steps.push_back({.bias = low, .count = bits, .length = static_cast<std::uint32_t>(count)});
                some.emplace_back(out.place(std::move(narrower)), count);
            }
            offset -= bits;
        }
        return some;
    }
    if (is_resetting_ && found->root == process::Place::Root::variable &&
        !module.module.variables[found->index].shape.unpacked.empty())
        reset_arrays.push_back(found->index);
    return {{out.place(std::move(*found)), width}};
}

BodyTranslator::ValueId BodyTranslator::load(const Target& target) {
    std::vector<ValueId> parts;
    for (const auto& [place, width] : target) parts.push_back(out.load(place, width));
    return out.concat(std::move(parts));
}

void BodyTranslator::put(const Target& target, ValueId value, const Write& write) {
    for (std::uint32_t offset = 0; const auto& [place, width] : target) {
        write(place, out.slice(value, offset, width));
        offset += width;
    }
}

void BodyTranslator::store(const Target& target, ValueId value, bool is_signed) {
    put(target, out.resize(value, total_width(target), is_signed),
        [&](std::uint32_t place, ValueId part) { out.store(place, part); });
}

void BodyTranslator::assign(const ast::ValueSymbol& variable, ValueId value) {
    if (variable.getType().isQueue()) value = bounded(variable.getType(), value);
    store(target(variable), value);
}

void BodyTranslator::put(const ast::Expression& left, ValueId value, const Write& write) {
    std::uint32_t rest = out.width(value);
    const auto take = [&](std::uint64_t count) {
        if (count > rest) throw Untranslatable{left.sourceRange.start(), "the right side has too few bits for this"};
        rest -= static_cast<std::uint32_t>(count);
        return out.slice(value, rest, static_cast<std::uint32_t>(count));
    };
    if (const auto* pattern = left.as_if<ast::SimpleAssignmentPatternExpression>()) {
        const bool is_padded = left.type->isUnpackedStruct() && has_handles(*left.type);
        for (const ast::Expression* element : pattern->elements()) {
            const auto& each = element->as<ast::AssignmentExpression>();
            const std::uint32_t width =
                width_of(*each.right().unwrapImplicitConversions().type, left.sourceRange.start());
            const Scoped passed(passed_, out.resize(take(is_padded ? words_for(width) * word_bits : width), width));
            put(each.left(), this->value(each.right()), write);
        }
        return;
    }
    if (is_computed_select(left) && whole_of(left)->type->isString()) {
        const Target string = target(*whole_of(left));
        const ValueId index = bounds(left).first;
        return put(string, builtin(machine::Builtin::with_letter, handle_bits, {load(string), index, value}), write);
    }
    if (is_computed_select(left)) return put_slice(left.as<ast::RangeSelectExpression>(), value, write);
    const auto* streaming = left.as_if<ast::StreamingConcatenationExpression>();
    if (streaming == nullptr) {
        const Target parts = target(left);
        if (left.type->isQueue()) value = bounded(*left.type, value);
        return put(parts, out.resize(value, total_width(parts)), write);
    }
    if (is_dynamic_stream(left))
        throw Untranslatable{left.sourceRange.start(),
                             "this stream has no fixed size; give it an assignment of its own"};
    const std::uint64_t width = streaming->getBitstreamWidth();
    const std::uint64_t size = streaming->getSliceSize() == 0 ? width : streaming->getSliceSize();
    std::vector<ValueId> slices;
    for (std::uint64_t done = 0; done < width; done += size) slices.push_back(take(std::min(size, width - done)));
    value = out.concat(std::move(slices));
    rest = out.width(value);
    for (const auto& part : streaming->streams()) {
        const auto* inner = part.operand->as_if<ast::StreamingConcatenationExpression>();
        put(*part.operand,
            take(inner != nullptr ? inner->getBitstreamWidth() : part.operand->type->getBitstreamWidth()), write);
    }
}

void BodyTranslator::pass_out(const ast::Expression& connection, ValueId value) {
    const auto* assigning = connection.as_if<ast::AssignmentExpression>();
    const Scoped passed(passed_, value);
    put(assigning != nullptr ? assigning->left() : connection,
        assigning != nullptr ? this->value(assigning->right()) : value,
        [&](std::uint32_t place, ValueId part) { out.store(place, part); });
}

BodyTranslator::ValueId BodyTranslator::assignment(const ast::AssignmentExpression& expression) {
    const slang::SourceLocation location = expression.sourceRange.start();
    if (is_timed(expression)) return timed_assignment(expression);
    const auto write = [&](std::uint32_t place, ValueId part) {
        if (expression.isNonBlocking() && out.function.places[place].root == process::Place::Root::local)
            throw Untranslatable{location, "`<=` cannot assign an input or an automatic variable; use `=`"};
        const process::Code code = expression.isNonBlocking() ? process::Code::defer : process::Code::store;
        out.add(code, 0, {part}, place);
    };
    if (expression.left().kind == ast::ExpressionKind::Streaming &&
        (is_dynamic_stream(expression.left()) || is_dynamic_stream(expression.right()))) {
        stream_into(expression.left(), expression.right(), write);
        return out.constant(1, 0);
    }
    if (!expression.isCompound()) {
        const ValueId right = stream(expression.right());
        put(expression.left(), right, write);
        return right;
    }
    const Target left = target(expression.left());
    const Scoped assigned(assigned_, &left);
    const ValueId right = value(expression.right());
    put(left, right, write);
    return right;
}

} // namespace replay
