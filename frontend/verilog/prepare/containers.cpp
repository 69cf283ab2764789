// Queues, dynamic and associative arrays: their elements, and loops over those.
//
// The machine knows only the width of an element. So whatever depends on its type is a loop in the IR.
#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {
namespace {

using machine::Builtin;
using process::Step;

} // namespace

std::uint32_t element_width(const ast::Type& array) { return width_of(*array.getArrayElementType(), {}); }

std::uint32_t index_width(const ast::Type& array) {
    if (!array.isAssociativeArray()) return word_bits;
    return array.getAssociativeIndexType() == nullptr ? wildcard_bits : width_of(*array.getAssociativeIndexType(), {});
}

machine::Kind key_kind(const ast::Type& array) {
    const ast::Type* key = array.getAssociativeIndexType();
    return key == nullptr ? machine::Kind::bits : kind_of(*key);
}

BodyTranslator::ValueId BodyTranslator::index_value(const ast::Expression& index) {
    if (index.type->isFloating()) return rounded(value(index), 64);
    return out.resize(value(index), 64, index.type->isSigned() || index.type->isUnbounded());
}

BodyTranslator::ValueId BodyTranslator::key_value(const ast::Type& array, const ast::Expression& key) {
    if (const ast::Type* type = array.getAssociativeIndexType()) return converted(value(key), *key.type, *type);
    if (!key.type->isIntegral() || key.type->getBitWidth() > wildcard_bits)
        throw Untranslatable{key.sourceRange.start(),
                             std::format("a wildcard index takes up to {} bits; give the index a type", wildcard_bits)};
    return out.resize(value(key), wildcard_bits);
}

Step BodyTranslator::element_step(const ast::Type& array, ValueId index) {
    Step step{.index = index, .is_signed = true, .count = 1, .stride = element_width(array)};
    if (array.isAssociativeArray()) {
        step.kind = Step::Kind::entry;
        step.key = static_cast<std::uint32_t>(key_kind(array));
    } else if (is_container(array)) {
        step.kind = Step::Kind::element;
    } else {
        const slang::ConstantRange range = array.getFixedRange();
        step.bias = -std::int64_t{range.lower()};
        step.count = range.width();
        step.ascending = range.left < range.right;
    }
    has_refusal |= step.kind != Step::Kind::fixed;
    return step;
}

BodyTranslator::ValueId BodyTranslator::element(const ast::Type& array, ValueId whole, ValueId index) {
    if (array.isString()) return builtin(Builtin::letter, 8, {whole, out.resize(index, 64, true)});
    return out.add(process::Code::select, element_width(array), {whole},
                   out.place(process::Place{.steps = {element_step(array, index)}}));
}

std::uint32_t BodyTranslator::within(std::uint32_t place, const Step& step) {
    process::Place inner = out.function.places[place];
    inner.steps.push_back(step);
    return out.place(std::move(inner));
}

BodyTranslator::ValueId BodyTranslator::address(std::uint32_t place) {
    return out.add({.code = process::Code::address, .is_signed = true, .width = process::place_bits, .index = place});
}

std::uint32_t BodyTranslator::temporary(ValueId value) {
    const std::uint32_t place = out.local(out.width(value));
    out.store(place, value);
    return place;
}

BodyTranslator::ValueId BodyTranslator::size_of(const ast::Type& array, ValueId whole) {
    if (array.hasFixedRange()) return small(array.getFixedRange().width());
    return builtin(array.isString() ? Builtin::length : Builtin::size, word_bits, {whole});
}

void BodyTranslator::push(std::uint32_t list, ValueId element) {
    builtin(Builtin::insert, 0, {address(list), small(out.width(element)), element});
}

void BodyTranslator::keep_bound(const ast::Type& array, std::uint32_t place) {
    const auto* queue = array.getCanonicalType().as_if<ast::QueueType>();
    if (queue == nullptr || queue->maxBound == 0) return;
    const ValueId most = out.constant(64, std::uint64_t{queue->maxBound} + 1);
    out.when(out.operate(Op::less, most, out.resize(size_of(array, out.load(place, handle_bits)), 64)),
             [&] { builtin(Builtin::resize, 0, {address(place), small(element_width(array)), most}); });
}

BodyTranslator::ValueId BodyTranslator::bounded(const ast::Type& queue, ValueId list) {
    if (queue.getCanonicalType().as<ast::QueueType>().maxBound == 0) return list;
    const std::uint32_t place = temporary(list);
    keep_bound(queue, place);
    return out.load(place, handle_bits);
}

void BodyTranslator::count_up(ValueId first, ValueId end, const std::function<void(ValueId)>& body) {
    const std::uint32_t counter = temporary(first);
    out.forever([&](Label done) {
        const ValueId now = out.load(counter, out.width(first));
        out.skip_unless(out.operate(Op::signed_less, now, end), done);
        body(now);
        out.store(counter, out.operate(Op::add, now, out.constant(out.width(first), 1)));
    });
}

void BodyTranslator::walk(const ast::Type& array, const std::function<ValueId()>& whole, const Target& index,
                          const std::function<void()>& body, bool backwards) {
    if (array.isAssociativeArray()) {
        const std::uint32_t width = index_width(array);
        const std::uint32_t found = out.local(1);
        const auto advance = [&](bool is_first) {
            const ValueId key = is_first ? out.constant(width, 0) : load(index);
            const ValueId next = builtin(Builtin::next_key, width + 1,
                                         {whole(), key, small(key_kind(array)), small(backwards), small(is_first)});
            store(index, out.slice(next, 0, width));
            out.store(found, out.slice(next, width, 1));
        };
        advance(true);
        return loop([&] { return out.load(found, 1); }, body, [&] { advance(false); });
    }
    const auto moved = [&](ValueId from, bool is_up) { return out.operate(Op::add, from, small(is_up ? 1 : -1)); };
    if (array.hasFixedRange()) {
        const slang::ConstantRange range = backwards ? array.getFixedRange().reverse() : array.getFixedRange();
        const bool is_up = range.left < range.right;
        store(index, small(range.left));
        return loop([&] { return out.invert(out.operate(Op::equal, load(index), moved(small(range.right), is_up))); },
                    body, [&] { store(index, moved(load(index), is_up)); });
    }
    store(index, backwards ? moved(size_of(array, whole()), false) : small(0));
    loop([&] { return out.operate(Op::less, load(index), size_of(array, whole())); }, body,
         [&] { store(index, moved(load(index), !backwards)); });
}

void BodyTranslator::each_element(const ast::Type& array, ValueId whole, const ElementVisitor& visit, bool backwards) {
    const Target index{{out.local(index_width(array)), index_width(array)}};
    const auto body = [&] {
        const ValueId now = load(index);
        visit(now, element(array, whole, now));
    };
    walk(array, [&] { return whole; }, index, body, backwards);
}

/// The container is looked at anew in each turn, as the body may change it.
void BodyTranslator::foreach_container(const ast::ForeachLoopStatement& statement, std::size_t dimension) {
    const std::optional<process::Place> variable = place(statement.arrayRef);
    std::uint32_t container = variable ? out.place(*variable) : temporary(borrowed(statement.arrayRef));
    const ast::Type* type = statement.arrayRef.type;
    for (const auto& outer : statement.loopDims.first(dimension)) {
        if (outer.loopVar == nullptr)
            throw Untranslatable{statement.sourceRange.start(), "the dimensions before a dynamic one need counters"};
        container = within(container, element_step(*type, load(target(*outer.loopVar))));
        type = type->getArrayElementType();
    }
    const auto body = [&] {
        const Label own_end = loops_.back().end;
        if (dimension > 0) loops_.back().end = loops_[loops_.size() - 2].end;
        foreach_loop(statement, dimension + 1);
        loops_.back().end = own_end;
    };
    walk(*type, [&] { return out.load(container, handle_bits); }, target(*statement.loopDims[dimension].loopVar), body);
}

std::pair<BodyTranslator::ValueId, BodyTranslator::ValueId> BodyTranslator::bounds(const ast::Expression& select) {
    const auto* range = select.as_if<ast::RangeSelectExpression>();
    const ast::Expression& whole =
        range != nullptr ? range->value() : select.as<ast::ElementSelectExpression>().value();
    const Scoped indexed(indexed_queue_, whole.type->isQueue() ? &whole : indexed_queue_);
    const ValueId left =
        index_value(range != nullptr ? range->left() : select.as<ast::ElementSelectExpression>().selector());
    if (range == nullptr) return {left, left};
    const ValueId right = index_value(range->right());
    if (range->getSelectionKind() == ast::RangeSelectionKind::Simple) return {left, right};
    const ValueId span = out.operate(Op::subtract, right, out.constant(64, 1));
    if (range->getSelectionKind() == ast::RangeSelectionKind::IndexedUp)
        return {left, out.operate(Op::add, left, span)};
    return {out.operate(Op::subtract, left, span), left};
}

Step BodyTranslator::container_step(const ast::ElementSelectExpression& select) {
    const ast::Type& array = *select.value().type;
    return element_step(array, array.isAssociativeArray() ? key_value(array, select.selector()) : bounds(select).first);
}

BodyTranslator::ValueId BodyTranslator::list_slice(const ast::RangeSelectExpression& select) {
    const ValueId list = borrowed(select.value());
    const ValueId width = small(element_width(*select.value().type));
    const auto [first, last] = bounds(select);
    if (is_container(*select.type)) return builtin(Builtin::slice, handle_bits, {list, width, first, last});
    return builtin(Builtin::list_bits, width_of(*select.type, select.sourceRange.start()), {list, width, first});
}

void BodyTranslator::put_slice(const ast::RangeSelectExpression& select, ValueId value, const Write& write) {
    const std::uint32_t list = target(select.value())[0].first;
    const ValueId first = bounds(select).first;
    const std::uint32_t position = temporary(first);
    each_element(*select.type, value, [&](ValueId, ValueId each) {
        const ValueId index = out.load(position, 64);
        write(within(list, element_step(*select.value().type, index)), each);
        out.store(position, out.operate(Op::add, index, out.constant(64, 1)));
    });
}

/// $size and its relatives, of a dynamic dimension or of one that is not constant.
BodyTranslator::ValueId BodyTranslator::dimension_query(const ast::CallExpression& call) {
    const std::string_view name = call.getSubroutineName();
    const ast::Expression& subject = *call.arguments()[0];
    const ValueId wanted = call.arguments().size() > 1 ? out.resize(value(*call.arguments()[1]), word_bits) : small(1);
    ValueId result = small(0);
    const ast::Type* type = subject.type;
    for (std::uint32_t dimension = 1; type != nullptr && (type->hasFixedRange() || dimension == 1); ++dimension) {
        ValueId low = small(0), high = low, size = low;
        bool descends = false;
        if (type->hasFixedRange()) {
            const slang::ConstantRange range = type->getFixedRange();
            low = small(range.lower()), high = small(range.upper()), size = small(range.width());
            descends = range.left >= range.right;
        } else {
            const ValueId whole = borrowed(subject);
            size = size_of(*type, whole);
            high = out.operate(Op::subtract, size, small(1));
            if (type->isAssociativeArray()) {
                const std::uint32_t width = index_width(*type);
                const auto end = [&](bool is_last) {
                    const ValueId key =
                        builtin(Builtin::next_key, width,
                                {whole, out.constant(width, 0), small(key_kind(*type)), small(is_last), small(true)});
                    return out.resize(key, word_bits, key_kind(*type) == machine::Kind::signed_bits);
                };
                if (name == "$low") low = end(false);
                high = name == "$high" ? end(true) : small(low_mask(std::min(width, word_bits)));
            }
        }
        const bool is_low = name == "$low" || name == (descends ? "$right" : "$left");
        const ValueId own = name == "$size"        ? size
                            : name == "$increment" ? small(descends ? 1 : -1)
                            : is_low               ? low
                                                   : high;
        result = out.choose(out.operate(Op::equal, wanted, small(dimension)), own, result);
        type = type->getArrayElementType();
        if (type != nullptr && type->isScalar()) break;
    }
    return result;
}

} // namespace replay
