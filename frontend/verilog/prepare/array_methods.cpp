// The methods of unpacked arrays (IEEE 1800, 7.5 to 7.12).
#include "frontend/verilog/prepare/body_translator.hpp"
#include "frontend/verilog/prepare/sampled_containers.hpp"

namespace replay {
namespace {

using machine::Builtin;

const ast::Expression* with_clause(const ast::CallExpression& call) {
    return std::get<ast::CallExpression::SystemCallInfo>(call.subroutine).getIteratorInfo().first;
}

const ast::Type& subject_type(const ast::CallExpression& call) { return *call.arguments()[0]->type; }

/// Of what BodyTranslator::term() gives.
const ast::Type& term_type(const ast::CallExpression& call) {
    return with_clause(call) != nullptr ? *with_clause(call)->type : *subject_type(call).getArrayElementType();
}

} // namespace

BodyTranslator::ValueId BodyTranslator::term(const ast::CallExpression& call, const std::function<ValueId()>& index,
                                             ValueId element) {
    const auto [with, item] = std::get<ast::CallExpression::SystemCallInfo>(call.subroutine).getIteratorInfo();
    if (with == nullptr) return element;
    assign(*item, element);
    item_indices_[item] = index;
    return value(*with);
}

BodyTranslator::ValueId BodyTranslator::reduction(const ast::CallExpression& call, Op op, std::uint32_t width) {
    const ast::Type& array = subject_type(call);
    const ValueId all = borrowed(*call.arguments()[0]);
    if (array.hasFixedRange()) {
        const slang::ConstantRange range = array.getFixedRange();
        const std::uint32_t own = element_width(array);
        std::optional<ValueId> total;
        std::int64_t index = range.left;
        for (std::uint32_t offset = out.width(all); offset > 0; index += range.left < range.right ? 1 : -1) {
            const ValueId each = term(call, [&] { return small(index); }, out.slice(all, offset -= own, own));
            total = total ? out.operate(op, *total, each) : each;
        }
        return *total;
    }
    // An empty array gives 0, whatever the operation.
    const std::uint32_t total = temporary(out.constant(width, 0));
    const std::uint32_t is_first = temporary(out.constant(1, 1));
    each_element(array, all, [&](ValueId index, ValueId element) {
        const ValueId each = out.resize(term(call, [&] { return index; }, element), width);
        const ValueId combined = out.operate(op, out.load(total, width), each);
        out.store(total, out.choose(out.load(is_first, 1), each, combined));
        out.store(is_first, out.constant(1, 0));
    });
    return out.load(total, width);
}

/// The methods that give a queue of elements or of indices.
BodyTranslator::ValueId BodyTranslator::locator(const ast::CallExpression& call) {
    const std::string_view name = call.getSubroutineName();
    const ast::Type& array = subject_type(call);
    const ast::Type& key = term_type(call);
    if (has_containers(key))
        throw Untranslatable{call.sourceRange.start(), "queues and dynamic arrays have no order; add a `with` clause"};
    const std::uint32_t key_width = width_of(key, call.sourceRange.start());
    const std::uint32_t found = temporary(out.constant(handle_bits, 0));
    const std::uint32_t seen = temporary(out.constant(name.starts_with("unique") ? handle_bits : key_width, 0));
    const Label end = out.label();
    const auto visit = [&](ValueId index, ValueId element) {
        const ValueId each = term(call, [&] { return index; }, element);
        const auto keep = [&] {
            push(found, name.ends_with("index") ? index : copied(*array.getArrayElementType(), element));
        };
        if (name.starts_with("find")) {
            out.when(truth(each, key), [&] {
                keep();
                if (name.starts_with("find_first") || name.starts_with("find_last")) out.jump(end);
            });
        } else if (name.starts_with("unique")) {
            out.when(out.invert(builtin(Builtin::exists, 1, {out.load(seen, handle_bits), each})), [&] {
                out.store(within(seen, {.index = each, .count = 1, .kind = process::Step::Kind::entry}),
                          out.constant(1, 1));
                keep();
            });
        } else {
            const ValueId best = out.load(seen, key_width);
            const ValueId is_better = name == "min" ? is_less(key, each, best) : is_less(key, best, each);
            out.when(out.either(is_better, out.invert(out.truth(out.load(found, handle_bits)))), [&] {
                out.store(seen, each);
                out.store(found, out.constant(handle_bits, 0));
                keep();
            });
        }
    };
    each_element(array, borrowed(*call.arguments()[0]), visit, name.starts_with("find_last"));
    out.place(end);
    return out.load(found, handle_bits);
}

BodyTranslator::ValueId BodyTranslator::mapped(const ast::CallExpression& call, std::uint32_t width) {
    const std::uint32_t result = temporary(out.constant(width, 0));
    each_element(subject_type(call), borrowed(*call.arguments()[0]), [&](ValueId index, ValueId element) {
        const ValueId each = term(call, [&] { return index; }, element);
        if (is_container(*call.type) && !call.type->isAssociativeArray()) return push(result, each);
        out.store(within(result, element_step(*call.type, index)), each);
    });
    return out.load(result, width);
}

/// A fixed array goes through a list.
void BodyTranslator::reorder(const ast::CallExpression& call) {
    const std::string_view name = call.getSubroutineName();
    const ast::Type& array = subject_type(call);
    const Target variable = target(*call.arguments()[0]);
    const ValueId whole = load(variable);
    const std::uint32_t list =
        is_container(array) ? variable[0].first : temporary(as_list(whole, array, *array.getArrayElementType()));
    if (name.ends_with("sort")) {
        const ast::Type& key = term_type(call);
        const bool has_keys = with_clause(call) != nullptr;
        const std::uint32_t keys = has_keys ? temporary(out.constant(handle_bits, 0)) : list;
        if (has_keys)
            each_element(array, whole,
                         [&](ValueId index, ValueId each) { push(keys, term(call, [&] { return index; }, each)); });
        builtin(Builtin::sort, 0,
                {address(list), small(element_width(array)), out.load(keys, handle_bits),
                 small(width_of(key, call.sourceRange.start())), small(kind_of(key)), small(name == "rsort")});
    } else {
        builtin(name == "shuffle" ? Builtin::shuffle : Builtin::reverse, 0,
                {address(list), small(element_width(array))});
    }
    if (!is_container(array)) store(variable, from_list(out.load(list, handle_bits), array));
}

/// first(), last(), next() and prev(), which give -1 if the variable is too narrow for the key.
BodyTranslator::ValueId BodyTranslator::traversal(const ast::CallExpression& call) {
    const std::string_view name = call.getSubroutineName();
    const ast::Type& array = subject_type(call);
    const ValueId whole = borrowed(*call.arguments()[0]);
    const Target variable = target(*call.arguments()[1]);
    const ast::Type& own = *assigned_side(*call.arguments()[1]).type;
    const ast::Type& key = *array.getAssociativeIndexType();
    const std::uint32_t width = index_width(array);
    const ValueId next = builtin(Builtin::next_key, width + 1,
                                 {whole, converted(load(variable), own, key), small(key_kind(array)),
                                  small(name == "last" || name == "prev"), small(name == "first" || name == "last")});
    const ValueId is_found = out.slice(next, width, 1);
    out.when(is_found, [&] { store(variable, converted(out.slice(next, 0, width), key, own)); });
    return out.resize(is_found, word_bits, stored_width(own) < width);
}

/// Those that add or remove elements.
BodyTranslator::ValueId BodyTranslator::container_change(const ast::CallExpression& call) {
    const std::string_view name = call.getSubroutineName();
    const auto arguments = call.arguments();
    const ast::Type& array = subject_type(call);
    const Scoped indexed(indexed_queue_, array.isQueue() ? arguments[0] : indexed_queue_);
    std::vector<ValueId> operands{array.isAssociativeArray() ? 0 : small(element_width(array))};
    if (array.isAssociativeArray()) {
        operands.clear();
        if (arguments.size() > 1) operands = {key_value(array, *arguments[1]), small(key_kind(array))};
    } else if (name.ends_with("_front")) {
        operands.push_back(out.constant(64, 0));
    } else if (name == "insert" || (name == "delete" && arguments.size() > 1)) {
        operands.push_back(index_value(*arguments[1]));
    }
    const bool adds = name == "insert" || name.starts_with("push");
    if (adds)
        operands.push_back(converted(value(*arguments.back()), *arguments.back()->type, *array.getArrayElementType()));

    // A function's result may be popped too.
    const ast::Expression* root = arguments[0];
    const std::uint32_t container =
        root->getSymbolReference() != nullptr ? target(*root)[0].first : temporary(value(*root));
    if (!array.isAssociativeArray() && name == "delete" && arguments.size() == 1) {
        out.store(container, out.constant(handle_bits, 0));
        return operands[0];
    }
    operands.insert(operands.begin(), address(container));
    const ValueId result = builtin(array.isAssociativeArray() ? Builtin::erase
                                   : adds                     ? Builtin::insert
                                                              : Builtin::remove,
                                   name.starts_with("pop") ? element_width(array) : 0, std::move(operands));
    if (adds) keep_bound(array, container);
    return result;
}

BodyTranslator::ValueId BodyTranslator::array_method(const ast::CallExpression& call, std::uint32_t width) {
    static const std::map<std::string_view, Op> reductions{
        {"sum", Op::add}, {"product", Op::multiply}, {"and", Op::bit_and}, {"or", Op::bit_or}, {"xor", Op::bit_xor}};
    const std::string_view name = call.getSubroutineName();
    const ast::Expression& subject = *call.arguments()[0];
    width_of(*subject.type, call.sourceRange.start());
    if (const auto found = reductions.find(name); found != reductions.end())
        return reduction(call, found->second, width);
    if (is_sampling && is_in_container(subject) && (name == "size" || name == "num" || name == "exists"))
        if (const std::optional<ValueId> held = sampled_apart(*this, call)) return *held;
    if (name == "size" || name == "num") return size_of(*subject.type, borrowed(subject));
    if (name == "exists") {
        const ValueId whole = borrowed(subject);
        return builtin(Builtin::exists, 1, {whole, key_value(*subject.type, *call.arguments()[1])});
    }
    if (name == "first" || name == "last" || name == "next" || name == "prev") return traversal(call);
    if (name.starts_with("find") || name.starts_with("unique") || name == "min" || name == "max") return locator(call);
    if (name == "map") return mapped(call, width);
    if (name.ends_with("sort") || name == "reverse" || name == "shuffle") return reorder(call), small(0);
    return container_change(call);
}

} // namespace replay
