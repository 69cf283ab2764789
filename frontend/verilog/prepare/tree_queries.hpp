// Questions about slang's tree. Each is answered in the file that translates its subject.
#pragma once

#include "frontend/verilog/prepare/module_translator.hpp"

namespace replay {

/// What statements do that concerns other threads, with the tasks that they call.
struct Concurrency {
    bool waits = false;
    bool forks = false;
    bool forces = false;
};
Concurrency concurrency_of(const ast::Statement& statement);

/// Without the blocks round it that hold nothing else.
const ast::Statement& unwrapped(const ast::Statement& statement);

/// The clocking block that an event control names. Null for any other.
const ast::ClockingBlockSymbol* clocking_block(const ast::TimingControl& timing);

bool is_cover(ast::AssertionKind kind);
/// Of a statement that is no cover.
bool has_pass_action(const ast::ConcurrentAssertionStatement& statement);
/// `++` or `--`.
bool is_step(ast::UnaryOperator op);
std::span<const ast::Expression* const> pattern_elements(const ast::Expression& pattern);
/// What a pattern gives every entry of a large memory. Null for any other expression.
const ast::Expression* every_entry_of(const ast::Expression& value);
/// Of an unpacked array.
std::uint32_t element_width(const ast::Type& array);
std::uint32_t index_width(const ast::Type& array);
machine::Kind key_kind(const ast::Type& array);
/// Whether it has a string or a container with an initializer, which no constant can hold.
bool starts_with_handles(const ast::Type& type);
/// Whether it takes the machine to stream it.
bool is_dynamic_stream(const ast::Expression& expression);
/// The variable that an output argument names, or else the argument itself.
const ast::Expression& assigned_side(const ast::Expression& argument);
/// Whether a format has a specifier with one of these lower-case letters.
bool has_specifier(std::string_view format, std::string_view letters);

bool is_sampled_function(std::string_view name);

/// Its tokens with nothing between them, or a digest of those if they are many.
std::string brief_text(const syntax::SyntaxNode* node);

} // namespace replay
