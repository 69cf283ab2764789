#pragma once

#include "frontend/verilog/prepare/rewrite.hpp"

namespace replay {

/// Notes the design's instances and variables, and rewrites their declarations.
class Declarations {
public:
    explicit Declarations(Rewrite& rewrite) : rewrite_(rewrite) {}

    /// For every symbol in the hierarchy, each instance before what is in it.
    void add(const ast::Symbol& symbol);
    void add_write(const ast::Symbol& variable, const ast::Symbol* process, bool is_blocking);
    void add_loop_variable(const ast::Symbol& variable) { uses_[&variable].counts_loop = true; }
    /// Writes Notes::variables, once all uses are known.
    void finish();

private:
    struct Use {
        std::set<const ast::Symbol*> blocking_writers;
        bool has_nonblocking_writer = false;
        bool counts_loop = false;
        bool pulled_up = false;
    };

    void add_instance(const ast::InstanceBodySymbol& body);
    void add_gate(const ast::Symbol& gate);
    void set_parameters(const ast::InstanceBodySymbol& top);
    void check_initial_value(const ast::ValueSymbol& variable);
    VariableNote describe(const ast::ValueSymbol& variable);

    Rewrite& rewrite_;
    std::unordered_map<const ast::InstanceBodySymbol*, std::uint32_t> scopes_;
    std::vector<const ast::ValueSymbol*> variables_;
    std::unordered_map<const ast::Symbol*, Use> uses_;
};

} // namespace replay
