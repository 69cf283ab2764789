// Assignments that take time.
#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {

bool BodyTranslator::is_timed(const ast::AssignmentExpression& expression) {
    return expression.timingControl != nullptr;
}

BodyTranslator::ValueId BodyTranslator::timed_assignment(const ast::AssignmentExpression& expression) {
    const ValueId right = stream(expression.right());
    if (!expression.isNonBlocking()) {
        wait_for(*expression.timingControl);
        put(expression.left(), right, [&](std::uint32_t place, ValueId part) { out.store(place, part); });
        return right;
    }
    const auto* timing = expression.timingControl->as_if<ast::DelayControl>();
    if (timing == nullptr) throw Untranslatable{expression.sourceRange.start(), "only a delay can follow `<=`"};
    const ValueId pause = delay(timing->expr);
    put(expression.left(), right,
        [&](std::uint32_t place, ValueId part) { out.add(process::Code::defer, 0, {part, pause}, place); });
    return right;
}

} // namespace replay
