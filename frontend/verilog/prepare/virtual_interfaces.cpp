#include "frontend/verilog/prepare/virtual_interfaces.hpp"

namespace replay {
namespace {

using ast::Expression;
using ast::ExpressionKind;
using process::ValueId;

/// The virtual interface of which this is a member, or of which it calls one. Null if there is none.
const Expression* handle_in(const Expression& expression) {
    const Expression* whole = nullptr;
    if (const auto* access = expression.as_if<ast::MemberAccessExpression>()) whole = &access->value();
    if (const auto* call = expression.as_if<ast::CallExpression>()) whole = call->thisClass();
    return whole != nullptr && whole->type->isVirtualInterface() ? whole : nullptr;
}

bool needs_place(const ast::CallExpression& call, std::size_t index) {
    if (call.arguments()[index]->kind == ExpressionKind::Assignment) return true;
    if (call.isSystemCall()) return index == 0 && !call.getSubroutineName().starts_with('$');
    const ast::FormalArgumentSymbol& formal = *std::get<0>(call.subroutine)->getArguments()[index];
    return formal.direction == ast::ArgumentDirection::Ref || formal.getType().isEvent();
}

/// Copies an expression with something else for its first access through a virtual interface. It looks only where a
/// place is needed, as any other operand makes its own choice.
class Replacer {
public:
    Replacer(ast::Compilation& memory, std::function<const Expression*(const Expression&)> replace)
        : memory_(memory), replace_(std::move(replace)) {}

    /// Null if there is none, or if `replace` gives null.
    Expression* operator()(const Expression& old) const {
        if (handle_in(old) != nullptr) return const_cast<Expression*>(replace_(old));
        const ast::Type& type = *old.type;
        const slang::SourceRange range = old.sourceRange;
        Expression* part = nullptr;
        if (const auto* each = old.as_if<ast::ElementSelectExpression>(); each && (part = (*this)(each->value())))
            return memory_.emplace<ast::ElementSelectExpression>(type, *part, each->selector(), range);
        if (const auto* each = old.as_if<ast::RangeSelectExpression>(); each && (part = (*this)(each->value())))
            return memory_.emplace<ast::RangeSelectExpression>(each->getSelectionKind(), type, *part, each->left(),
                                                               each->right(), range);
        if (const auto* each = old.as_if<ast::MemberAccessExpression>(); each && (part = (*this)(each->value())))
            return memory_.emplace<ast::MemberAccessExpression>(type, *part, each->member, range);
        if (const auto* each = old.as_if<ast::UnaryExpression>();
            each && is_step(each->op) && (part = (*this)(each->operand())))
            return memory_.emplace<ast::UnaryExpression>(each->op, type, *part, range, each->opRange);
        if (const auto* each = old.as_if<ast::AssignmentExpression>(); each && (part = in_left(each->left())))
            return memory_.emplace<ast::AssignmentExpression>(each->op, each->isNonBlocking(), type, *part,
                                                              const_cast<Expression&>(each->right()),
                                                              each->timingControl, range);
        const auto* call = old.as_if<ast::CallExpression>();
        return call != nullptr ? in_arguments(*call) : nullptr;
    }

private:
    Expression* in_left(const Expression& left) const {
        const auto* whole = left.as_if<ast::ConcatenationExpression>();
        if (whole == nullptr) return (*this)(left);
        for (std::size_t index = 0; index < whole->operands().size(); ++index) {
            Expression* part = in_left(*whole->operands()[index]);
            if (part == nullptr) continue;
            slang::SmallVector<Expression*> parts;
            for (const Expression* each : whole->operands()) parts.push_back(const_cast<Expression*>(each));
            parts[index] = part;
            return memory_.emplace<ast::ConcatenationExpression>(*left.type, parts.copy(memory_), left.sourceRange);
        }
        return nullptr;
    }

    Expression* in_arguments(const ast::CallExpression& call) const {
        for (std::size_t index = 0; index < call.arguments().size(); ++index) {
            const Expression* part = needs_place(call, index) ? (*this)(*call.arguments()[index]) : nullptr;
            if (part == nullptr) continue;
            slang::SmallVector<const Expression*> arguments;
            arguments.append_range(call.arguments());
            arguments[index] = part;
            return memory_.emplace<ast::CallExpression>(call.subroutine, *call.type, nullptr, arguments.copy(memory_),
                                                        ast::LookupLocation::max, call.sourceRange);
        }
        return nullptr;
    }

    ast::Compilation& memory_;
    std::function<const Expression*(const Expression&)> replace_;
};

/// slang looks members up in an instance that exists only for the type. This is the same in a real one.
const ast::Symbol& counterpart(const ast::Symbol& symbol, const ast::InstanceSymbol& model,
                               const ast::InstanceSymbol& instance) {
    if (&symbol == &model.body) return instance.body;
    if (const auto* inner = symbol.as_if<ast::InstanceBodySymbol>())
        return counterpart(*inner->parentInstance, model, instance).as<ast::InstanceSymbol>().body;
    if (symbol.getParentScope() != nullptr) {
        const auto real = counterpart(symbol.getParentScope()->asSymbol(), model, instance).as<ast::Scope>().members();
        // Implicit nets and generate blocks come in the same order, as the parameters are the same.
        for (auto other = real.begin(); const ast::Symbol& member : symbol.getParentScope()->members()) {
            if (other == real.end()) break;
            if (&member == &symbol && other->kind == symbol.kind && other->name == symbol.name) return *other;
            ++other;
        }
    }
    throw Untranslatable{symbol.location, "this cannot be reached through a virtual interface"};
}

} // namespace

std::optional<VirtualAccess> VirtualAccess::of(BodyTranslator& body, const Expression& expression) {
    const Expression* handle = nullptr;
    Replacer(body.design.parsed.compilation(), [&](const Expression& access) -> const Expression* {
        if (handle == nullptr) handle = handle_in(access);
        return nullptr;
    })(expression);
    if (handle == nullptr) return {};
    if (expression.kind == ExpressionKind::Assignment && !body.is_procedural)
        throw Untranslatable{expression.sourceRange.start(),
                             "only a procedure can assign through a virtual interface; name the instance"};
    return VirtualAccess(body, expression, *handle);
}

ValueId VirtualAccess::handle_of(BodyTranslator& body, const ast::Symbol& instance, slang::SourceLocation use) {
    if (const auto* array = instance.as_if<ast::InstanceArraySymbol>()) {
        std::vector<ValueId> elements;
        for (const ast::Symbol* element : array->elements) elements.push_back(handle_of(body, *element, use));
        if (!array->range.isDescending()) std::ranges::reverse(elements);
        return body.out.concat(std::move(elements));
    }
    const auto* one = instance.as_if<ast::InstanceSymbol>();
    const std::uint32_t number = one == nullptr ? 0 : body.design.interface_targets().number_of(*one);
    if (number == 0) throw Untranslatable{use, "a virtual interface cannot get its value here; assign it"};
    body.module.keep_apart();
    return body.out.constant(real_bits, number);
}

const Expression& VirtualAccess::within(const ast::InstanceSymbol& instance) const {
    ast::Compilation& memory = body_.design.parsed.compilation();
    const ast::InstanceSymbol& model = handle_.type->getCanonicalType().as<ast::VirtualInterfaceType>().iface;
    return *Replacer(memory, [&](const Expression& access) -> const Expression* {
        if (const auto* call = access.as_if<ast::CallExpression>()) {
            const ast::SubroutineSymbol& named = *std::get<0>(call->subroutine);
            const auto& callee = counterpart(named, model, instance).as<ast::SubroutineSymbol>();
            slang::SmallVector<const Expression*> arguments;
            for (const Expression* given : call->arguments()) {
                const bool is_default = given == named.getArguments()[arguments.size()]->getDefaultValue();
                arguments.push_back(is_default ? callee.getArguments()[arguments.size()]->getDefaultValue() : given);
            }
            return memory.emplace<ast::CallExpression>(&callee, *call->type, nullptr, arguments.copy(memory),
                                                       ast::LookupLocation::max, call->sourceRange);
        }
        const ast::Symbol& member = counterpart(access.as<ast::MemberAccessExpression>().member, model, instance);
        if (member.isValue())
            return memory.emplace<ast::NamedValueExpression>(member.as<ast::ValueSymbol>(), access.sourceRange);
        return memory.emplace<ast::ArbitrarySymbolExpression>(body_.scope(), member, *access.type, nullptr,
                                                              access.sourceRange);
    })(expression_);
}

ValueId VirtualAccess::stands_for(ValueId handle, const ast::InstanceSymbol& instance) const {
    const std::uint32_t number = body_.design.interface_targets().number_of(instance);
    body_.module.keep_apart();
    return body_.out.operate(Op::equal, handle, body_.out.constant(real_bits, number));
}

/// What only follows a value, such as an event control, may start before the virtual interface has one.
void VirtualAccess::fail() const {
    if (!body_.is_procedural || body_.is_sampling) return;
    body_.out.add(process::Code::print, 0, {},
                  body_.module.add_message(
                      {.ending = Ending::failure, .halts = true, .reason = "a null virtual interface"}, body_.scope()));
}

void VirtualAccess::run(const std::function<void(const Expression&)>& write) const {
    process::Writer& out = body_.out;
    const ValueId handle = body_.value(handle_);
    const process::Writer::Label end = out.label();
    for (const ast::InstanceSymbol* instance : body_.design.interface_targets().of(handle_)) {
        out.when(stands_for(handle, *instance), [&] {
            write(within(*instance));
            out.jump(end);
        });
    }
    fail();
    out.place(end);
}

ValueId VirtualAccess::chosen(std::uint32_t width, const Read& read) const {
    const ValueId handle = body_.value(handle_);
    ValueId result = body_.out.constant(width, 0);
    for (const ast::InstanceSymbol* instance : body_.design.interface_targets().of(handle_)) {
        const ValueId is_it = stands_for(handle, *instance);
        result = body_.out.choose(is_it, read(within(*instance)), result);
    }
    return result;
}

ValueId VirtualAccess::value(std::uint32_t width) const {
    process::Writer& out = body_.out;
    // Without branches, an edge of it can be the clock of logic.
    if (!body_.is_procedural && expression_.kind == ExpressionKind::MemberAccess && handle_in(expression_) != nullptr)
        return chosen(width, [&](const Expression& own) { return body_.borrowed(own); });
    const std::uint32_t result = body_.temporary(out.constant(width, 0));
    run([&](const Expression& own) { out.store(result, body_.borrowed(own)); });
    return out.load(result, width);
}

ValueId VirtualAccess::clocking_event() const {
    return chosen(event_bits, [&](const Expression& own) {
        const ast::ClockingBlockSymbol* block =
            clocking_block(ast::SignalEventControl(ast::EdgeKind::None, own, nullptr, own.sourceRange));
        if (block == nullptr) throw Untranslatable{own.sourceRange.start(), "this is no event"};
        return body_.out.load(body_.out.variable(body_.module.clocking_event(*block)), event_bits);
    });
}

} // namespace replay
