// `randsequence` (IEEE 1800, 18.17). Each production is a function, which shares the statement's automatic variables.
// It gives whether a `break` has ended the whole sequence, and then its value if it has one.
#include "design/machine/real_functions.hpp"
#include "frontend/verilog/prepare/body_translator.hpp"
#include <slang/syntax/AllSyntax.h>

#include <algorithm>

namespace replay {

class Productions {
public:
    using Production = ast::RandSeqProductionSymbol;
    using ValueId = process::ValueId;

    explicit Productions(BodyTranslator& host) : host_(host) {
        for (const auto& [symbol, place] : host.own_)
            if (place.root != process::Place::Root::variable) shared_.push_back(symbol);
        std::ranges::sort(shared_, {}, [&](const ast::Symbol* symbol) {
            return std::pair(host.own_.at(symbol).root, host.own_.at(symbol).index);
        });
    }

    std::vector<ValueId> call(BodyTranslator& body, const Production::ProdItem& item) {
        if (item.target == nullptr) throw Untranslatable{};
        std::vector<ValueId> arguments;
        for (const ast::Expression* each : item.args) arguments.push_back(body.value(*each));
        process::Call site{.function = function(*item.target)};
        for (const ast::Symbol* symbol : shared_) site.references.push_back(body.out.place(body.own_.at(symbol)));
        body.out.function.calls.push_back(std::move(site));
        body.out.add(process::Code::call, 0, std::move(arguments),
                     static_cast<std::uint32_t>(body.out.function.calls.size() - 1));
        std::vector results{body.out.add(process::Code::result, 1)};
        if (const ast::Type& type = item.target->getReturnType(); !type.isVoid())
            results.push_back(body.out.add(process::Code::result, width_of(type, item.target->location), {}, 1));
        return results;
    }

private:
    /// How often a rule has named each production so far.
    using Uses = std::map<const Production*, std::uint32_t>;

    std::uint32_t function(const Production& production) {
        if (const auto known = functions_.find(&production); known != functions_.end()) return known->second;
        const std::uint32_t number = functions_[&production] = host_.module.add_function({});
        BodyTranslator body = host_.helper();
        body.subroutine_ = host_.subroutine_;
        body.own_ = host_.own_;
        for (std::uint32_t index = 0; const ast::Symbol* symbol : shared_)
            body.own_[symbol] = {.root = process::Place::Root::reference, .index = index++};
        body.attempt([&] { write(body, production); });
        host_.module.module.functions[number] = std::move(body.out).finish(process::Exit::Kind::stop);
        return number;
    }

    /// Runs one of the arms, as likely as its weight of 64 bits. If all are 0 it runs none.
    static void pick(BodyTranslator& body, std::vector<ValueId> weights, const std::function<void(std::size_t)>& arm) {
        process::Writer& out = body.out;
        for (std::size_t index = 1; index < weights.size(); ++index)
            weights[index] = out.operate(Op::add, weights[index - 1], weights[index]);
        const ValueId drawn = weights.size() > 1 ? body.builtin(machine::Builtin::random_below, 64, {weights.back()})
                                                 : out.constant(64, 0);
        const BodyTranslator::Label end = out.label();
        for (std::size_t index = 0; index < weights.size(); ++index) {
            out.when(out.operate(Op::less, drawn, weights[index]), [&] {
                arm(index);
                out.jump(end);
            });
        }
        out.place(end);
    }

    static void pick_rule(BodyTranslator& body, const Production& production,
                          const std::function<void(const Production::Rule&)>& arm) {
        std::vector<ValueId> weights;
        for (const Production::Rule& rule : production.getRules())
            weights.push_back(rule.weightExpr != nullptr ? body.out.resize(body.value(*rule.weightExpr), 64)
                                                         : body.out.constant(64, 1));
        pick(body, std::move(weights), [&](std::size_t index) { arm(production.getRules()[index]); });
    }

    /// One of the productions of a `rand join`. The steps of all its rules are numbered in one row.
    struct Strand {
        std::vector<std::pair<const Production::Rule*, const Production::ProdBase*>> steps;
        std::uint32_t next = 0; ///< A place, as is the next.
        std::uint32_t end = 0;
    };

    static Strand start_strand(BodyTranslator& body, const Production::ProdBase& part, slang::SourceLocation location) {
        const auto* item = part.as_if<Production::ProdItem>();
        const Production* production = item != nullptr ? item->target : nullptr;
        const auto is_plain_rule = [](const Production::Rule& rule) {
            return !rule.isRandJoin && rule.ruleBlock->membersOfType<ast::VariableSymbol>().empty();
        };
        if (production == nullptr || !production->arguments.empty() || !production->getReturnType().isVoid() ||
            !std::ranges::all_of(production->getRules(), is_plain_rule))
            throw Untranslatable{location, "`rand join` can interleave only productions that pass no values, and "
                                           "have no `rand join` of their own"};
        Strand strand{.next = body.temporary(body.small(0)), .end = body.temporary(body.small(0))};
        pick_rule(body, *production, [&](const Production::Rule& rule) {
            body.out.store(strand.next, body.small(strand.steps.size()));
            for (const Production::ProdBase* each : rule.prods) strand.steps.emplace_back(&rule, each);
            if (rule.codeBlock) strand.steps.emplace_back(&rule, &*rule.codeBlock);
            body.out.store(strand.end, body.small(strand.steps.size()));
        });
        return strand;
    }

    void take_step(BodyTranslator& body, const Strand& strand) {
        process::Writer& out = body.out;
        const ValueId step = out.load(strand.next, word_bits);
        // It stays at the end if the step returns.
        out.store(strand.next, out.load(strand.end, word_bits));
        const Scoped production(body.production_, BodyTranslator::ProductionExit{.end = out.label()});
        Uses none;
        for (std::size_t index = 0; const auto& [rule, part] : strand.steps)
            out.when(out.operate(Op::equal, step, body.small(index++)), [&] { follow(body, *rule, *part, none); });
        out.store(strand.next, out.operate(Op::add, step, body.small(1)));
        out.place(body.production_->end);
    }

    /// IEEE 1800, 18.17.5. A strand with n steps left has the weight n^(2 * bias - 1).
    void interleave(BodyTranslator& body, const Production::Rule& rule) {
        using machine::Builtin;
        process::Writer& out = body.out;
        const auto real = [&](Builtin operation, std::vector<ValueId> operands) {
            return body.builtin(operation, real_bits, std::move(operands));
        };
        const ValueId bias =
            rule.randJoinExpr != nullptr ? body.real_value(*rule.randJoinExpr) : body.real_constant(0.5);
        const ValueId power =
            real(Builtin::real_subtract, {real(Builtin::real_add, {bias, bias}), body.real_constant(1)});
        std::vector<Strand> strands;
        for (const Production::ProdBase* each : rule.prods)
            strands.push_back(start_strand(body, *each, rule.ruleBlock->location));
        out.forever([&](BodyTranslator::Label end) {
            std::vector<ValueId> weights;
            for (const Strand& strand : strands) {
                const ValueId left =
                    out.operate(Op::subtract, out.load(strand.end, word_bits), out.load(strand.next, word_bits));
                const ValueId share =
                    real(Builtin::real_function,
                         {body.small(machine::Real::pow), real(Builtin::to_real, {left, body.small(false)}), power});
                const ValueId weight =
                    body.rounded(real(Builtin::real_multiply, {share, body.real_constant(1 << 20)}), 64);
                weights.push_back(
                    out.choose(out.truth(left), out.either(weight, out.constant(64, 1)), out.constant(64, 0)));
            }
            out.skip_unless(out.truth(out.concat(weights)), end);
            pick(body, weights, [&](std::size_t index) { take_step(body, strands[index]); });
        });
    }

    void write(BodyTranslator& body, const Production& production) {
        process::Writer& out = body.out;
        for (std::uint32_t index = 0; const ast::FormalArgumentSymbol* formal : production.arguments) {
            if (formal->direction != ast::ArgumentDirection::In)
                throw Untranslatable{formal->location, "the arguments of a production must be inputs"};
            body.assign(*formal,
                        out.add(process::Code::argument, width_of(formal->getType(), formal->location), {}, index++));
        }
        const std::uint32_t has_broken = out.local(1);
        out.store(has_broken, out.constant(1, 0));
        body.production_ = {.end = out.label()};
        if (const ast::Type& type = production.getReturnType(); !type.isVoid()) {
            body.production_->value = {{out.local(shape_of(type)), width_of(type, production.location)}};
            body.store(body.production_->value, body.initial_value(type));
        }
        const BodyTranslator::Label broken = out.label();
        body.loops_.push_back({broken, broken});

        pick_rule(body, production, [&](const Production::Rule& rule) { follow(body, rule); });
        out.jump(body.production_->end);
        out.place(broken);
        out.store(has_broken, out.constant(1, 1));
        out.place(body.production_->end);
        std::vector results{out.load(has_broken, 1)};
        if (!body.production_->value.empty()) results.push_back(body.load(body.production_->value));
        out.add(process::Code::give, 0, std::move(results));
    }

    /// After a case item with several labels, slang gives the later items the wrong productions.
    static Production::ProdItem item_of(const ast::Expression& label, const Production::ProdItem& given,
                                        const ast::Scope& scope) {
        const syntax::SyntaxNode* node = label.unwrapImplicitConversions().syntax;
        while (node != nullptr && node->kind != syntax::SyntaxKind::StandardRsCaseItem) node = node->parent;
        if (node == nullptr) return given;
        const syntax::RsProdItemSyntax& written = *node->as<syntax::StandardRsCaseItemSyntax>().item;
        const ast::Symbol* named =
            ast::Lookup::unqualified(scope, written.name.valueText(), ast::LookupFlags::AllowDeclaredAfter);
        const auto* production = named == nullptr ? nullptr : named->as_if<Production>();
        if (production != nullptr && production->arguments.empty()) return {production, {}};
        for (const syntax::RsCaseItemSyntax* earlier : node->parent->as<syntax::RsCaseSyntax>().items) {
            if (earlier == node) break;
            if (const auto* item = earlier->as_if<syntax::StandardRsCaseItemSyntax>();
                item != nullptr && item->expressions.size() > 1)
                throw Untranslatable{label.sourceRange.start(),
                                     "give each earlier label of this case an item of its own"};
        }
        return given;
    }

    void follow(BodyTranslator& body, const Production::Rule& rule) {
        Uses uses;
        if (rule.isRandJoin) interleave(body, rule);
        for (const Production::ProdBase* each : rule.prods.first(rule.isRandJoin ? 0 : rule.prods.size()))
            follow(body, rule, *each, uses);
        if (rule.codeBlock) follow(body, rule, *rule.codeBlock, uses);
    }

    void follow(BodyTranslator& body, const Production::Rule& rule, const Production::ProdBase& part, Uses& uses) {
        process::Writer& out = body.out;
        const BodyTranslator::Label broken = body.loops_[0].end;
        const auto run = [&](const Production::ProdItem& item) {
            const std::vector results = call(body, item);
            out.skip_unless(out.invert(results[0]), broken);
            const ast::Symbol* named = results.size() > 1 ? rule.ruleBlock->find(item.target->name) : nullptr;
            if (named == nullptr) return;
            // A production that stands in the rule several times has an array of values.
            const auto& variable = named->as<ast::ValueSymbol>();
            process::Place place = body.place(variable, variable.location);
            const std::uint32_t width = out.width(results[1]);
            const std::uint32_t count = width_of(variable.getType(), variable.location) / width;
            place.steps.push_back({.bias = uses[item.target]++, .count = count, .stride = width, .ascending = true});
            out.store(out.place(std::move(place)), results[1]);
        };
        if (const auto* item = part.as_if<Production::ProdItem>()) run(*item);
        if (const auto* block = part.as_if<Production::CodeBlockProd>();
            block != nullptr && block->block->tryGetStatement() != nullptr)
            body.statement(*block->block->tryGetStatement());
        if (const auto* choice = part.as_if<Production::IfElseProd>())
            out.when(
                body.condition(*choice->expr), [&] { run(choice->ifItem); },
                [&] {
                    if (choice->elseItem) run(*choice->elseItem);
                });
        if (const auto* repeated = part.as_if<Production::RepeatProd>())
            out.repeat(body.repetitions(*repeated->expr), [&] { run(repeated->item); });
        const auto* selection = part.as_if<Production::CaseProd>();
        if (selection == nullptr) return;
        const ValueId selector = body.value(*selection->expr);
        const BodyTranslator::Label end = out.label();
        for (const auto& [labels, item] : selection->items) {
            ValueId any = out.constant(1, 0);
            for (const ast::Expression* label : labels)
                any = out.either(any, out.identical(selector, body.value(*label)));
            out.when(any, [&] {
                run(item_of(*labels[0], item, *rule.ruleBlock));
                out.jump(end);
            });
        }
        if (selection->defaultItem) run(*selection->defaultItem);
        out.place(end);
    }

    BodyTranslator& host_;
    std::vector<const ast::Symbol*> shared_;
    std::map<const Production*, std::uint32_t> functions_;
};

void BodyTranslator::random_sequence(const ast::RandSequenceStatement& statement) {
    has_refusal = true;
    if (statement.firstProduction != nullptr) Productions(*this).call(*this, {statement.firstProduction, {}});
}

} // namespace replay
