// Virtual interfaces. Each is the number of an instance, and an access through one is a choice:
//
//     bus.data <= 1;      if (bus == 1) top.a.data <= 1; else if (bus == 2) top.b.data <= 1; else fail
//
// Each arm is translated from a copy of the expression that names the instance's own member.
#pragma once

#include "frontend/verilog/prepare/body_translator.hpp"

namespace replay {

class VirtualAccess {
public:
    /// Nothing unless the expression itself reads, assigns or calls through a virtual interface.
    static std::optional<VirtualAccess> of(BodyTranslator& body, const ast::Expression& expression);

    /// For an expression that names an instance of an interface, or an array of them.
    static process::ValueId handle_of(BodyTranslator& body, const ast::Symbol& instance, slang::SourceLocation use);

    /// Runs what `write` makes of the expression for the instance at hand.
    void run(const std::function<void(const ast::Expression&)>& write) const;
    process::ValueId value(std::uint32_t width) const;
    /// The same for the event of a clocking block.
    process::ValueId clocking_event() const;

private:
    using Read = std::function<process::ValueId(const ast::Expression&)>;

    VirtualAccess(BodyTranslator& body, const ast::Expression& expression, const ast::Expression& handle)
        : body_(body), expression_(expression), handle_(handle) {}

    const ast::Expression& within(const ast::InstanceSymbol& instance) const;
    process::ValueId stands_for(process::ValueId handle, const ast::InstanceSymbol& instance) const;
    process::ValueId chosen(std::uint32_t width, const Read& read) const;
    void fail() const;

    BodyTranslator& body_;
    const ast::Expression& expression_;
    const ast::Expression& handle_;
};

} // namespace replay
