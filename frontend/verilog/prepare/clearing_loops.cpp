// A DRAM model often starts with `for (i = 0; i < DEPTH; i++) mem[i] = 0;`, which would take minutes for gigabytes. So
// a loop that does nothing else first tries to clear its memories at once, and if that works, goes on with its last
// turn. `mem = '{default: 0}` is taken for such a loop, with `=` or `<=`.
#include "frontend/verilog/prepare/body_translator.hpp"

#include <slang/ast/ASTVisitor.h>

namespace replay {
namespace {

const ast::ValueSymbol* variable_named(const ast::Expression& expression) {
    const auto* name = expression.unwrapImplicitConversions().as_if<ast::NamedValueExpression>();
    return name == nullptr ? nullptr : &name->symbol;
}

std::optional<std::int64_t> known_number(BodyTranslator& body, const ast::Expression& expression) {
    const slang::ConstantValue value = body.known(expression);
    return value.isInteger() && !value.hasUnknown() ? value.integer().as<std::int64_t>() : std::nullopt;
}

bool adds_one(BodyTranslator& body, const ast::Expression& step, const ast::ValueSymbol* counter) {
    if (const auto* unary = step.as_if<ast::UnaryExpression>())
        return (unary->op == ast::UnaryOperator::Preincrement || unary->op == ast::UnaryOperator::Postincrement) &&
               variable_named(unary->operand()) == counter;
    const auto* assignment = step.as_if<ast::AssignmentExpression>();
    if (assignment == nullptr || variable_named(assignment->left()) != counter) return false;
    const auto* sum = assignment->right().unwrapImplicitConversions().as_if<ast::BinaryExpression>();
    return sum != nullptr && sum->op == ast::BinaryOperator::Add && known_number(body, sum->right()) == 1 &&
           (assignment->isCompound() || variable_named(sum->left()) == counter);
}

/// Whether it is nothing but `memory[counter] = 0`, for these memories.
bool find_cleared(BodyTranslator& body, const ast::Statement& statement, const ast::ValueSymbol& counter,
                  std::vector<const ast::AssignmentExpression*>& memories) {
    const auto find_in = [&](const ast::Statement* inner) { return find_cleared(body, *inner, counter, memories); };
    if (const auto* block = statement.as_if<ast::BlockStatement>()) return find_in(&block->body);
    if (const auto* list = statement.as_if<ast::StatementList>()) return std::ranges::all_of(list->list, find_in);
    const auto* plain = statement.as_if<ast::ExpressionStatement>();
    const auto* assignment = plain == nullptr ? nullptr : plain->expr.as_if<ast::AssignmentExpression>();
    if (assignment == nullptr || assignment->isCompound() || assignment->timingControl != nullptr) return false;
    const auto* entry = assignment->left().as_if<ast::ElementSelectExpression>();
    constexpr std::uint32_t few = 1 << 16;
    if (entry == nullptr || variable_named(entry->selector()) != &counter ||
        entry->value().type->getCanonicalType().kind != ast::SymbolKind::FixedSizeUnpackedArrayType ||
        entry->value().type->getFixedRange().width() <= few)
        return false;
    memories.push_back(assignment);
    return known_number(body, assignment->right()) == 0;
}

const ast::Expression& memory_of(const ast::AssignmentExpression& assignment) {
    return assignment.left().as<ast::ElementSelectExpression>().value();
}

} // namespace

const ast::Expression* every_entry_of(const ast::Expression& value) {
    const auto* pattern = value.unwrapImplicitConversions().as_if<ast::ReplicatedAssignmentPatternExpression>();
    const bool fills = pattern != nullptr && pattern->elements().size() == 1 && is_large_array(*value.type) &&
                       !has_handles(*value.type);
    return fills ? pattern->elements()[0] : nullptr;
}

BodyTranslator::ValueId BodyTranslator::clear(std::uint32_t memory, bool is_nonblocking) {
    return out.add({.code = process::Code::clear, .is_signed = is_nonblocking, .width = 1, .index = memory});
}

bool BodyTranslator::fill_memory(const ast::AssignmentExpression& assignment) {
    if (every_entry_of(assignment.right()) == nullptr || is_timed(assignment) ||
        assignment.left().as_if<ast::ValueExpressionBase>() == nullptr)
        return false;
    const std::optional<process::Place> memory = place(assignment.left(), nullptr, true);
    return memory && fill_memory(*memory, assignment.right(), assignment.isNonBlocking());
}

bool BodyTranslator::fill_memory(const ast::ValueSymbol& variable, const ast::Expression& value) {
    return every_entry_of(value) != nullptr && variable.kind == ast::SymbolKind::Variable &&
           fill_memory(place(variable, variable.location), value, false);
}

bool BodyTranslator::fill_memory(const process::Place& memory, const ast::Expression& value, bool is_nonblocking) {
    if (memory.root != process::Place::Root::variable || !memory.steps.empty()) return false;
    const std::uint32_t whole = out.place(memory);
    const ValueId entry = this->value(*every_entry_of(value));
    const process::Constant* known = out.constant_value(entry);
    const bool is_zero = known != nullptr && known->value.is_zero() && known->x.is_zero() && known->z.is_zero();
    const std::uint32_t kept = temporary(entry);
    const slang::ConstantRange range = value.type->getFixedRange();
    const auto number = [&](std::int64_t index) { return out.constant(64, static_cast<std::uint64_t>(index)); };
    const ValueId is_done = is_zero ? clear(whole, is_nonblocking) : out.constant(1, 0);
    out.when(out.invert(is_done), [&] {
        count_up(number(range.lower()), number(std::int64_t{range.upper()} + 1), [&](ValueId index) {
            out.add(is_nonblocking ? process::Code::defer : process::Code::store, 0, {out.load(kept, out.width(entry))},
                    within(whole, element_step(*value.type, index)));
        });
    });
    return true;
}

void BodyTranslator::skip_clearing(const ast::ForLoopStatement& statement) {
    const auto* test = statement.stopExpr == nullptr ? nullptr : statement.stopExpr->as_if<ast::BinaryExpression>();
    if (test == nullptr || statement.steps.size() != 1) return;
    const bool is_less = test->op == ast::BinaryOperator::LessThan;
    const ast::ValueSymbol* counter = variable_named(test->left());
    if ((!is_less && test->op != ast::BinaryOperator::LessThanEqual) || counter == nullptr ||
        !adds_one(*this, *statement.steps[0], counter))
        return;
    const std::optional<std::int64_t> bound = known_number(*this, test->right());
    if (bound && *bound > 0) skip_clearing(statement.body, *counter, *bound - (is_less ? 1 : 0), true);
}

void BodyTranslator::skip_clearing(const ast::Statement& body, const ast::ValueSymbol& counter, std::int64_t last,
                                   bool rises) {
    std::vector<const ast::AssignmentExpression*> memories;
    const std::uint32_t width = counter.getType().getBitWidth();
    if (width < word_bits || !find_cleared(*this, body, counter, memories) || memories.empty()) return;
    const slang::ConstantRange range = memory_of(*memories[0]).type->getFixedRange();
    if (range.lower() < 0 || last != (rises ? range.upper() : range.lower())) return;
    std::vector<std::uint32_t> places;
    for (const ast::AssignmentExpression* assignment : memories) {
        const ast::Expression* memory = &memory_of(*assignment);
        const std::optional<process::Place> whole = variable_named(*memory) == nullptr ? std::nullopt : place(*memory);
        if (!whole || whole->root != process::Place::Root::variable || memory->type->getFixedRange() != range) return;
        places.push_back(out.place(*whole));
    }
    const Label as_written = out.label();
    const Target index = target(counter);
    const ValueId first = out.constant(width, rises ? range.lower() : range.upper());
    out.skip_unless(out.operate(Op::equal, load(index), first), as_written);
    for (std::size_t i = 0; i < places.size(); ++i)
        out.skip_unless(clear(places[i], memories[i]->isNonBlocking()), as_written);
    store(index, out.constant(width, last));
    out.place(as_written);
}

} // namespace replay
