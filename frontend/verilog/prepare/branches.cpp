// `if` and `case`.
#include "frontend/verilog/prepare/body_translator.hpp"

#include <unordered_map>

namespace replay {
namespace {

using Check = ast::UniquePriorityCheck;

/// What can be told of a `case` from its labels alone.
struct Labels {
    bool are_exclusive = false; ///< No value matches two items.
    bool are_complete = false;  ///< Every value matches one.
};

/// A label of up to 64 bits: the value, and the bits that count.
struct Pattern {
    std::uint64_t value = 0;
    std::uint64_t cared = 0;
    std::size_t item = 0;
};

std::optional<std::vector<Pattern>> constant_patterns(BodyTranslator& body, const ast::CaseStatement& statement) {
    const ast::Type& type = *statement.expr.type;
    if (!type.isIntegral() || type.getBitWidth() > 64) return {};
    std::vector<Pattern> patterns;
    for (std::size_t item = 0; item < statement.items.size(); ++item) {
        for (const ast::Expression* label : statement.items[item].expressions) {
            const slang::ConstantValue known =
                label->kind == ast::ExpressionKind::ValueRange ? nullptr : body.known(*label);
            if (!known.isInteger()) return {};
            const process::Constant bits = to_constant(known, type);
            const bool ignores_z = statement.condition != ast::CaseStatementCondition::Normal;
            const bool ignores_x = ignores_z && statement.condition != ast::CaseStatementCondition::WildcardJustZ;
            if (bits.z.width() != 0 && !ignores_z) return {};
            if (bits.x.width() == 0 || ignores_x)
                patterns.push_back({bits.value.low64(), ~(bits.x.low64() | bits.z.low64()), item});
        }
    }
    return patterns;
}

bool are_exclusive(std::span<const Pattern> patterns) {
    if (std::ranges::all_of(patterns, [](const Pattern& each) { return each.cared == UINT64_MAX; })) {
        std::unordered_map<std::uint64_t, std::size_t> items;
        return std::ranges::all_of(patterns, [&](const Pattern& each) {
            return items.emplace(each.value, each.item).first->second == each.item;
        });
    }
    constexpr std::size_t most_compared = 1000;
    for (std::size_t i = 0; i < patterns.size(); ++i)
        for (const Pattern& other : patterns.first(i))
            if (i > most_compared || (other.item != patterns[i].item &&
                                      ((other.value ^ patterns[i].value) & other.cared & patterns[i].cared) == 0))
                return false;
    return true;
}

/// An unsized label widens the selector, whose own bits are all that can vary.
bool are_complete(std::span<const Pattern> patterns, const ast::Expression& selector) {
    constexpr std::uint32_t widest = 16;
    const ast::Expression& own = selector.unwrapImplicitConversions();
    const std::uint32_t width = own.type->getBitWidth();
    if (width > widest || (selector.type->isSigned() && width != selector.type->getBitWidth())) return false;
    const std::uint64_t all = low_mask(width);
    std::vector<bool> matched(all + 1);
    for (const Pattern& pattern : patterns) {
        const std::uint64_t free = ~pattern.cared & all;
        for (std::uint64_t bits = free; pattern.value <= all; bits = (bits - 1) & free) {
            matched[pattern.value | bits] = true;
            if (bits == 0) break;
        }
    }
    return std::ranges::all_of(matched, std::identity());
}

Labels study_labels(BodyTranslator& body, const ast::CaseStatement& statement) {
    const std::optional<std::vector<Pattern>> patterns = constant_patterns(body, statement);
    if (!patterns || body.known(statement.expr)) return {};
    return {are_exclusive(*patterns), are_complete(*patterns, statement.expr)};
}

const ast::Expression& plain_condition(const ast::ConditionalStatement& statement) {
    if (statement.conditions.size() != 1 || statement.conditions[0].pattern != nullptr)
        throw Untranslatable{statement.sourceRange.start(), "patterns cannot be simulated; compare the members"};
    return *statement.conditions[0].expr;
}

} // namespace

void BodyTranslator::if_statement(const ast::ConditionalStatement& statement) {
    if (statement.check != Check::None) return checked_if(statement);
    const ast::Expression& test = plain_condition(statement);
    if (const slang::ConstantValue taken = known(test)) {
        if (const ast::Statement* arm = taken.isTrue() ? &statement.ifTrue : statement.ifFalse) this->statement(*arm);
        return;
    }
    bool tests_control = false;
    if (edges_.size() > 1) {
        test.visitSymbolReferences([&](const ast::Expression&, const ast::Symbol& symbol) {
            tests_control |= std::ranges::any_of(
                edges_, [&](const auto* edge) { return edge->expr.getSymbolReference() == &symbol; });
        });
    }
    const Label otherwise = out.label();
    out.skip_unless(condition(test), otherwise);
    {
        const Scoped resetting(is_resetting_, is_resetting_ || tests_control);
        this->statement(statement.ifTrue);
    }
    if (statement.ifFalse == nullptr) return out.place(otherwise);
    const Label end = out.label();
    out.jump(end);
    out.place(otherwise);
    this->statement(*statement.ifFalse);
    out.place(end);
}

/// The check covers the whole chain of `else if`, whose conditions are all evaluated first.
void BodyTranslator::checked_if(const ast::ConditionalStatement& statement) {
    std::vector<ValueId> conditions;
    std::vector<const ast::Statement*> arms;
    const ast::Statement* rest = &statement;
    for (; rest != nullptr && rest->kind == ast::StatementKind::Conditional;
         rest = rest->as<ast::ConditionalStatement>().ifFalse) {
        const auto& link = rest->as<ast::ConditionalStatement>();
        if (statement.check == Check::Priority && has_effects(plain_condition(link)) && rest != &statement) break;
        conditions.push_back(condition(plain_condition(link)));
        arms.push_back(&link.ifTrue);
    }
    check_choice(statement.check, "if", conditions, true, rest == nullptr);
    first_of(conditions, arms, rest);
}

void BodyTranslator::first_of(std::span<const ValueId> conditions, std::span<const ast::Statement* const> arms,
                              const ast::Statement* last) {
    const Label end = out.label();
    for (std::size_t index = 0; index < arms.size(); ++index) {
        const Scoped origin(out.origin, out.function.instructions[conditions[index]].origin);
        const Label next = out.label();
        out.skip_unless(conditions[index], next);
        statement(*arms[index]);
        out.jump(end);
        out.place(next);
    }
    if (last != nullptr) statement(*last);
    out.place(end);
}

void BodyTranslator::check_choice(Check check, std::string_view keyword, std::span<const ValueId> conditions,
                                  bool may_overlap, bool may_miss) {
    may_overlap &= check == Check::Unique || check == Check::Unique0;
    may_miss &= check == Check::Unique || check == Check::Priority;
    if ((!may_overlap && !may_miss) || !design.has_assertions) return;
    ValueId any = out.constant(1, 0);
    ValueId several = any;
    for (const ValueId each : conditions) {
        several = out.either(several, out.both(any, each));
        any = out.either(any, each);
    }
    const auto report = [&](ValueId violated, std::string_view how) {
        const Label end = out.label();
        out.skip_unless(out.both(violated, assertions_are_on()), end);
        const std::string_view kind = check == Check::Priority ? "priority"
                                      : check == Check::Unique ? "unique"
                                                               : "unique0";
        process::Message message{.kind = process::Message::Kind::warning};
        message.parts = {{.text = std::format("{} of this `{} {}` applies in ", how, kind, keyword),
                          .kind = process::MessagePart::Kind::path,
                          .specifier = "%0s"},
                         {.text = "\n"}};
        out.add(process::Code::print, 0, {}, module.add_message(std::move(message), *scope_));
        out.place(end);
    };
    if (may_overlap) report(several, "more than one arm");
    if (may_miss) report(out.invert(any), "no arm");
}

BodyTranslator::ValueId BodyTranslator::item_matches(const ast::CaseStatement& statement, ValueId selector,
                                                     const ast::CaseStatement::ItemGroup& item) {
    using Kind = ast::CaseStatementCondition;
    const Scoped origin(out.origin, design.origin(item.expressions[0]->sourceRange.start()));
    if (statement.condition == Kind::Inside) return is_inside(selector, *statement.expr.type, item.expressions);
    const process::Match match = statement.condition == Kind::Normal          ? process::Match::label
                                 : statement.condition == Kind::WildcardJustZ ? process::Match::ignore_z
                                                                              : process::Match::ignore_xz;
    std::optional<ValueId> any;
    for (const ast::Expression* label : item.expressions) {
        const auto matches = [&] {
            return out.add(process::Code::match, 1, {selector, value(*label)}, static_cast<std::uint32_t>(match));
        };
        if (any && has_effects(*label))
            any = lazily(*any, 1, [&] { return out.constant(1, 1); }, matches);
        else
            any = any ? out.either(*any, matches()) : matches();
    }
    return *any;
}

void BodyTranslator::case_statement(const ast::CaseStatement& statement) {
    const auto labels_are = [&](const auto& so) {
        return std::ranges::all_of(statement.items, [&](const auto& item) {
            return std::ranges::all_of(item.expressions, [&](const ast::Expression* label) { return so(*label); });
        });
    };
    if (looks_constant(statement.expr) &&
        labels_are([&](const ast::Expression& label) { return looks_constant(label); })) {
        ast::EvalContext context(ast::ASTContext(*scope_, ast::LookupLocation::max));
        if (const auto [arm, is_known] = statement.getKnownBranch(context);
            is_known && (arm != nullptr || statement.check == Check::None))
            return arm != nullptr ? this->statement(*arm) : void();
    }
    const ValueId selector = value(statement.expr);
    const Labels labels = study_labels(*this, statement);
    // Where the labels cover all values, the last item needs no test, and the block makes no latch.
    const auto items = statement.items.first(statement.items.size() - (labels.are_complete ? 1 : 0));
    const ast::Statement* last = labels.are_complete ? statement.items.back().stmt.get() : statement.defaultCase;
    const Label end = out.label();
    if (!labels_are([&](const ast::Expression& label) { return !has_effects(label); }) &&
        statement.check == Check::None) {
        for (const auto& item : items) {
            const Label next = out.label();
            out.skip_unless(item_matches(statement, selector, item), next);
            this->statement(*item.stmt);
            out.jump(end);
            out.place(next);
        }
    } else {
        std::vector<ValueId> conditions;
        std::vector<const ast::Statement*> arms;
        for (const auto& item : statement.items) {
            conditions.push_back(item_matches(statement, selector, item));
            arms.push_back(item.stmt);
        }
        check_choice(statement.check, "case", conditions, !labels.are_exclusive, last == nullptr);
        conditions.resize(items.size());
        arms.resize(items.size());
        if (!labels.are_exclusive) return first_of(conditions, arms, last);
        std::vector<Label> starts;
        while (starts.size() <= arms.size()) starts.push_back(out.label());
        out.branch(conditions, starts);
        for (std::size_t index = 0; index < arms.size(); ++index) {
            out.place(starts[index]);
            this->statement(*arms[index]);
            out.jump(end);
        }
        out.place(starts.back());
    }
    if (last != nullptr) this->statement(*last);
    out.place(end);
}

} // namespace replay
