// `randsequence` (IEEE 1800, 18.17). Each production is a function, which shares the statement's automatic variables.
// It gives whether a `break` has ended the whole sequence, and then its value if it has one.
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

        std::vector<ValueId> ends;
        for (const Production::Rule& rule : production.getRules()) {
            const ValueId weight =
                rule.weightExpr != nullptr ? out.resize(body.value(*rule.weightExpr), 64) : out.constant(64, 1);
            ends.push_back(ends.empty() ? weight : out.operate(Op::add, ends.back(), weight));
        }
        const ValueId drawn =
            ends.size() > 1 ? body.builtin(machine::Builtin::random_below, 64, {ends.back()}) : out.constant(64, 0);
        for (std::size_t index = 0; const Production::Rule& rule : production.getRules()) {
            out.when(out.operate(Op::less, drawn, ends[index++]), [&] {
                follow(body, rule);
                out.jump(body.production_->end);
            });
        }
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
        if (rule.isRandJoin)
            throw Untranslatable{rule.ruleBlock->location, "`rand join` cannot be simulated; give each order a rule"};
        process::Writer& out = body.out;
        const BodyTranslator::Label broken = body.loops_[0].end;
        std::map<const Production*, std::uint32_t> uses;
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
        const auto code = [&](const Production::CodeBlockProd& block) {
            if (const ast::Statement* statement = block.block->tryGetStatement()) body.statement(*statement);
        };
        for (const Production::ProdBase* each : rule.prods) {
            if (const auto* item = each->as_if<Production::ProdItem>()) run(*item);
            if (const auto* block = each->as_if<Production::CodeBlockProd>()) code(*block);
            if (const auto* choice = each->as_if<Production::IfElseProd>())
                out.when(
                    body.condition(*choice->expr), [&] { run(choice->ifItem); },
                    [&] {
                        if (choice->elseItem) run(*choice->elseItem);
                    });
            if (const auto* repeated = each->as_if<Production::RepeatProd>())
                out.repeat(body.repetitions(*repeated->expr), [&] { run(repeated->item); });
            const auto* selection = each->as_if<Production::CaseProd>();
            if (selection == nullptr) continue;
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
        if (rule.codeBlock) code(*rule.codeBlock);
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
