// From slang's tree to the process IR.
//
// slang tells which instances have the same body. Such a body is translated once, if no name within it leads out of it.
// One that uses an interface port or an upward name is translated for each of its instances within its parent, as what
// it finds there may differ.
#pragma once

#include "design/process/diagnostics.hpp"
#include "frontend/verilog/prepare/interface_targets.hpp"
#include "frontend/verilog/prepare/origins.hpp"
#include "frontend/verilog/prepare/types.hpp"

#include <deque>

namespace replay {

class ModuleTranslator;

inline constexpr std::string_view property_package = "replay_properties";
inline constexpr std::string_view queue_package = "replay_queues";

/// As node_t in properties.sv.
struct PropertyNode {
    std::uint8_t kind = 0;
    bool flag = false;
    bool admits_empty = false;
    std::uint32_t a = 0;
    std::uint32_t b = 0;
    std::uint32_t low = 0;
    std::uint32_t high = 0;
};

class DesignTranslator {
public:
    DesignTranslator(const ParsedDesign& parsed, process::Design& design, process::Diagnostics& diagnostics,
                     FillParameters& fills, Origins& origins);
    DesignTranslator(const DesignTranslator&) = delete;
    DesignTranslator& operator=(const DesignTranslator&) = delete;
    ~DesignTranslator();

    /// Leaves slang's errors and its own in `diagnostics`. Linking has found that the machine must run the processes
    /// that look into the past at those lines.
    void translate(const std::set<std::string>& machine_lines);

    const ParsedDesign& parsed;
    process::Design& design;
    process::Diagnostics& diagnostics;
    FillParameters& fills;
    TypeTable types;
    std::uint64_t delay_unit = 1;                            ///< As in a process::Module.
    std::string dump_file = "dump.vcd";                      ///< As $dumpfile has named it.
    std::deque<PropertyNode> property_nodes{PropertyNode()}; ///< The first stands for none.
    std::uint32_t property_callbacks = 0;
    bool has_final_blocks = false;
    const bool has_assertions = !parsed.inputs().sources.defines.contains(no_assert_macro);
    const bool has_delays = !parsed.inputs().sources.defines.contains(no_timing_macro);

    Origin origin(slang::SourceLocation location) { return diagnostics.at = origins_.of(location); }
    void warn(slang::SourceLocation location, const std::string& text, const std::string& topic = {}) {
        diagnostics.warn(origin(location), text, topic);
    }
    /// Of a string or a real that nothing assigns, so that logic can use it. Bad for any other symbol.
    slang::ConstantValue lasting_value(const ast::Symbol& symbol) const;
    /// False for such a variable, and for one that cannot be simulated.
    bool needs_storage(const ast::ValueSymbol& symbol) const;
    /// Bad if it is not constant.
    slang::ConstantValue constant(const ast::Expression& expression) const;
    std::optional<std::int64_t> integer(const ast::Expression& expression) const;
    /// Below the instance that it is in, or with its package.
    std::string local_name(const ast::Symbol& symbol);
    /// As `%m` prints it.
    std::string scope_name(const ast::Scope& scope);
    /// As commands name it. Empty for the top module.
    std::string signal_name(const ast::Symbol& symbol);

    bool is_for_machine(const Origin& origin) const { return machine_lines_.contains(diagnostics.place(origin)); }

    const InterfaceTargets& interface_targets() {
        return interface_targets_ ? *interface_targets_ : interface_targets_.emplace(parsed.compilation().getRoot());
    }

    ModuleTranslator& packages() { return *modules_[0]; }
    ModuleTranslator& module_of(const ast::InstanceSymbol& instance, ModuleTranslator* parent);
    /// For what needs all modules to be there.
    void at_end(std::function<void()> work) { last_steps_.push_back(std::move(work)); }

private:
    const std::string& path_of(const ast::Symbol& scope);
    void define_property_nodes();
    void add_ports(ModuleTranslator& top);

    Origins& origins_;
    std::optional<InterfaceTargets> interface_targets_;
    std::set<std::string> machine_lines_;
    std::deque<std::unique_ptr<ModuleTranslator>> modules_;
    std::unordered_map<const ast::InstanceBodySymbol*, ModuleTranslator*> shared_;
    std::unordered_map<const ast::Symbol*, std::string> paths_;
    std::deque<std::function<void()>> last_steps_;
};

} // namespace replay
