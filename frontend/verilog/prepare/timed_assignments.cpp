// Assignments that take time.
#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {
namespace {

const ast::ClockVarSymbol* clocking_output(const ast::Expression& left) {
    const ast::Symbol* root = left.getSymbolReference();
    return root == nullptr ? nullptr : root->as_if<ast::ClockVarSymbol>();
}

} // namespace

bool BodyTranslator::is_timed(const ast::AssignmentExpression& expression) {
    return expression.timingControl != nullptr || clocking_output(expression.left()) != nullptr ||
           expression.type->isEvent();
}

BodyTranslator::ValueId BodyTranslator::timed_assignment(const ast::AssignmentExpression& expression) {
    const ast::Expression& left = expression.left();
    const ast::TimingControl* timing = expression.timingControl;
    if (left.type->isEvent()) throw Untranslatable{expression.sourceRange.start(), std::string(event_refusal)};
    if (expression.isCompound())
        throw Untranslatable{expression.sourceRange.start(), "only `=` and `<=` can have a timing control"};
    const ValueId right = stream(expression.right());
    if (const ast::ClockVarSymbol* output = clocking_output(left)) {
        drive(expression, *output, right);
    } else if (expression.isBlocking()) {
        wait_for(*timing);
        put(left, right, [&](std::uint32_t place, ValueId part) { out.store(place, part); });
    } else if (const auto* given = timing->as_if<ast::DelayControl>()) {
        const std::optional<ValueId> pause =
            constant_delay(given->expr) == 0U ? std::nullopt : std::optional(delay(given->expr));
        put(left, right, [&](std::uint32_t place, ValueId part) {
            if (out.function.places[place].root == process::Place::Root::local)
                throw Untranslatable{left.sourceRange.start(),
                                     "`<=` cannot assign an input or an automatic variable; use `=`"};
            out.add(process::Code::defer, 0, pause ? std::vector{part, *pause} : std::vector{part}, place);
        });
    } else {
        const auto* repeated = timing->as_if<ast::RepeatedEventControl>();
        assign_later(left, right, repeated != nullptr ? std::optional(repetitions(repeated->expr)) : std::nullopt,
                     [&](BodyTranslator& body, std::optional<ValueId> count) {
                         body.wait_for(repeated != nullptr ? repeated->event : *timing, count);
                         return std::nullopt;
                     });
    }
    return right;
}

/// The indices on the left are evaluated now, and go to the new thread with the value.
void BodyTranslator::assign_later(const ast::Expression& left, ValueId value, std::optional<ValueId> count,
                                  const Postponement& wait) {
    std::vector<ValueId> arguments;
    const auto passed = [&](ValueId each) {
        arguments.push_back(each);
        return static_cast<ValueId>(arguments.size() - 1);
    };
    std::vector<std::pair<process::Place, ValueId>> parts; // With positions among the arguments in place of values.
    std::vector<std::pair<const ast::Symbol*, ValueId>> elements;
    put(left, value, [&](std::uint32_t index, ValueId part) {
        process::Place place = out.function.places[index];
        if (const ast::ClockVarSymbol* output = clocking_output(left)) {
            const std::vector<process::Step> selects = std::exchange(place, driven_by(*output)).steps;
            place.steps.insert(place.steps.end(), selects.begin(), selects.end());
        }
        if (place.root != process::Place::Root::variable)
            throw Untranslatable{left.sourceRange.start(), "only a static variable can be assigned at a later event"};
        // As a reference, it follows an element of a queue while others come and go.
        if (std::ranges::count(place.steps, process::Step::Kind::element, &process::Step::kind) != 0) {
            elements.emplace_back(design.parsed.compilation().emplace<ast::VariableSymbol>(
                                      "", left.sourceRange.start(), ast::VariableLifetime::Automatic),
                                  passed(part));
            own_[elements.back().first] = std::move(place);
            return;
        }
        for (process::Step& step : place.steps)
            if (step.index) step.index = passed(*step.index);
        parts.emplace_back(std::move(place), passed(part));
    });
    if (count) passed(*count);
    spawn(Kinship::detached, arguments, [&](BodyTranslator& body, std::span<const ValueId> given) {
        const std::optional<ValueId> pause = wait(body, count ? std::optional(given.back()) : std::nullopt);
        for (auto& [place, part] : parts)
            for (process::Step& step : place.steps)
                if (step.index) step.index = given[*step.index];
        for (const auto& [name, part] : elements) parts.emplace_back(body.own_.at(name), part);
        for (auto& [place, part] : parts) {
            body.out.add(process::Code::defer, 0, pause ? std::vector{given[part], *pause} : std::vector{given[part]},
                         body.out.place(std::move(place)));
        }
    });
    for (const auto& [name, part] : elements) own_.erase(name);
}

/// IEEE 1800, 14.16: it takes effect at the block's event, of this time step or else the next one.
void BodyTranslator::drive(const ast::AssignmentExpression& expression, const ast::ClockVarSymbol& output,
                           ValueId value) {
    const auto& block = output.getParentScope()->asSymbol().as<ast::ClockingBlockSymbol>();
    const auto* cycles =
        expression.timingControl == nullptr ? nullptr : expression.timingControl->as_if<ast::CycleDelayControl>();
    // The whole of an output may stand for a concatenation.
    const bool is_whole = ast::ValueExpressionBase::isKind(expression.left().kind) &&
                          output.getInitializer() != nullptr &&
                          output.getInitializer()->kind == ast::ExpressionKind::Concatenation;
    assign_later(is_whole ? *output.getInitializer() : expression.left(), value,
                 cycles != nullptr ? std::optional(repetitions(cycles->expr)) : std::nullopt,
                 [&](BodyTranslator& body, std::optional<ValueId> count) {
                     if (count) body.wait_for_clocking(block, count);
                     body.align_with(block);
                     const Scoped scope(body.scope_, &block);
                     return body.skew(block,
                                      output.outputSkew.hasValue() ? output.outputSkew : block.getDefaultOutputSkew());
                 });
}

} // namespace replay
