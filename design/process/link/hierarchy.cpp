#include "design/process/link/hierarchy.hpp"

#include "design/passes/limits.hpp"

#include <format>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

namespace replay::process {

Hierarchy::Hierarchy(const Design& design, std::string prefix) : design(design), prefix_(std::move(prefix)) {
    add_instance(0, 0, "", {});
    add_instance(design.top, top, "", {});
    bind_variables();
    tell_names_apart();
    for (const Module& module : design.modules)
        for (auto& list = usages_[&module]; const Process& process : module.processes)
            list.emplace_back(module, process);
}

void Hierarchy::lower(Diagnostics& diagnostics) {
    choose_memories(diagnostics);
    for (std::uint32_t index = 0; index < instances.size(); ++index) {
        const Module& module = *instances[index].module;
        std::vector<bool> memories(module.variables.size());
        for (std::uint32_t variable = 0; variable < memories.size(); ++variable)
            memories[variable] = is_memory(bound(index, variable));
        const std::vector<Role>& roles = instances[index].roles;
        const std::vector<bool>& guarded = instances[index].is_guarded;
        std::unique_ptr<ModuleLogic>& logic = logic_[{&module, memories, roles, guarded}];
        if (!logic)
            logic = std::make_unique<ModuleLogic>(module, usages_[&module], memories, roles, guarded, diagnostics);
        instances[index].logic = logic.get();
    }
}

std::uint32_t Hierarchy::add_instance(std::uint32_t module, std::uint32_t parent, std::string path,
                                      const Origin& origin) {
    const Module& code = design.modules[module];
    const auto index = static_cast<std::uint32_t>(instances.size());
    instances.push_back({.module = &code,
                         .parent = parent,
                         .path = path,
                         .origin = origin,
                         .first_variable = static_cast<std::uint32_t>(owners_.size()),
                         .roles = std::vector<Role>(code.processes.size()),
                         .is_guarded = std::vector<bool>(code.processes.size())});
    owners_.resize(owners_.size() + code.variables.size(), index);
    std::uint32_t process = 0;
    for (const Child& child : code.children) {
        // Verilator starts a module's own processes before those of its instances.
        while (process < (has_harness(design) ? code.processes.size() : child.processes_before))
            threads.push_back({index, process++});
        const std::uint32_t added =
            add_instance(child.module, index, join_path(path, child.name), placed(index, child.origin));
        instances[index].children.push_back(added);
    }
    while (process < code.processes.size()) threads.push_back({index, process++});
    return index;
}

std::uint32_t Hierarchy::follow(std::uint32_t instance, const Route& route) const {
    if (route.to_packages) return 0;
    for (std::uint32_t level = 0; level < route.up; ++level) instance = instances[instance].parent;
    for (const std::uint32_t child : route.down) instance = instances[instance].children[child];
    return instance;
}

void Hierarchy::bind_variables() {
    bound_.resize(owners_.size());
    std::iota(bound_.begin(), bound_.end(), 0);
    for (std::uint32_t variable = 0; variable < bound_.size(); ++variable) {
        if (const Variable& stand_in = declaration(variable); stand_in.elsewhere)
            bound_[variable] = instances[follow(owner(variable), *stand_in.elsewhere)].first_variable + stand_in.target;
    }
    const auto root = [&](std::uint32_t variable) {
        while (bound_[variable] != variable) variable = bound_[variable];
        return variable;
    };
    // A `ref` port is another name for a whole variable.
    for (const Instance& instance : instances) {
        for (const Alias& alias : instance.module->aliases) {
            const std::uint32_t inner = root(instance.first_variable + alias.inner.variable);
            if (declaration(inner).net == NetKind::none)
                bound_[inner] = root(instance.first_variable + alias.outer.variable);
        }
    }
    for (std::uint32_t variable = 0; variable < bound_.size(); ++variable) bound_[variable] = root(variable);
}

/// An escaped name, such as `\a.b ` or `\m[0] `, may spell the path of another variable or of an element. It gives way.
void Hierarchy::tell_names_apart() {
    const auto has_lookalike = [](const Module& module) {
        std::unordered_set<std::string_view> stems;
        for (const Child& child : module.children) stems.insert(child.name);
        for (const Variable& variable : module.variables)
            if (!variable.shape.unpacked.empty()) stems.insert(variable.name);
        const auto has_stem = [&](std::string_view name) {
            for (std::size_t end = 0; (end = name.find_first_of(".[", end + 1)) != std::string_view::npos;)
                if (stems.contains(name.substr(0, end))) return true;
            return false;
        };
        return std::ranges::any_of(module.variables, has_stem, &Variable::name) ||
               std::ranges::any_of(module.children, has_stem, &Child::name);
    };
    if (std::ranges::none_of(design.modules, has_lookalike)) return;
    std::unordered_map<std::string, std::uint32_t> named;
    for (std::uint32_t variable = variables(); variable-- > 0;)
        if (!declaration(variable).elsewhere) named.emplace(name(variable), variable);
    for (std::uint32_t variable = 0; variable < variables(); ++variable) {
        if (declaration(variable).elsewhere) continue;
        const std::string own = name(variable);
        std::string stem = own;
        bool is_element = false;
        while (!is_element && stem.ends_with(']') && stem.find('[') != std::string::npos) {
            stem.resize(stem.rfind('['));
            is_element = named.contains(stem) && !declaration(named[stem]).shape.unpacked.empty();
        }
        if (named[own] == variable && !is_element) continue;
        std::string other = own;
        for (int repeat = 1; !named.emplace(other = std::format("{}${}", own, repeat), variable).second;) ++repeat;
        renamed_[variable] = other;
    }
}

/// A memory can be written only at an edge, or by a level port. Of the arrays that could be one, a small one is made of
/// registers if it is not used as a RAM is. Stored runs depend on this choice, since it decides the names that key
/// random initial values.
void Hierarchy::choose_memories(Diagnostics& diagnostics) {
    constexpr std::uint64_t most_registers = 1024;
    const auto is_small = [&](std::uint32_t variable) {
        return declaration(variable).shape.elements() <= most_registers;
    };
    const auto is_latch_ram = [&](std::uint32_t variable) {
        constexpr std::uint32_t least_depth = 8;
        const Variable& array = declaration(variable);
        return allows_level_ports && !array.is_scratch && array.shape.depth() >= least_depth &&
               array.shape.entry_width() < max_net_width / 4;
    };
    is_memory_.resize(bound_.size());
    for (std::uint32_t variable = 0; variable < bound_.size(); ++variable) {
        const Variable& array = declaration(variable);
        is_memory_[variable] = !array.shape.unpacked.empty() && array.net == NetKind::none && !array.is_port &&
                               array.shape.width() / array.shape.depth() <= max_net_width &&
                               (array.in_module || !is_small(variable)) && !no_memories_.contains(variable);
    }
    std::set<std::uint32_t> floating;
    for (const auto [instance, index] : threads) {
        const Process& process = instances[instance].module->processes[index];
        const Usage& usage = usages_.at(instances[instance].module)[index];
        const auto rule_out = [&, instance = instance](const auto& variables, const auto& applies) {
            for (const std::uint32_t own : variables)
                if (const std::uint32_t variable = bound(instance, own); is_memory_[variable] && applies(variable))
                    is_memory_[variable] = false;
        };
        rule_out(usage.floating, is_small);
        for (const std::uint32_t own : usage.floating) floating.insert(bound(instance, own));
        if (process.kind <= Process::Kind::initial || process.kind == Process::Kind::final ||
            role({instance, index}) != Role::compiled)
            continue;
        rule_out(usage.unlike_ram, is_small);
        rule_out(process.reset_arrays, [](std::uint32_t) { return true; });
        rule_out(usage.deferred, [&](std::uint32_t variable) { return !usage.is_clocked && !is_latch_ram(variable); });
        rule_out(usage.blocking,
                 [&](std::uint32_t variable) { return !usage.is_clocked || declaration(variable).is_scratch; });
    }
    for (const std::uint32_t variable : floating)
        if (const Variable& array = declaration(variable); is_memory_[variable])
            diagnostics.warn(array.origin, std::format("'{}' is a memory, so a z in it reads as 0", array.name));
}

const Variable& Hierarchy::declaration(std::uint32_t variable) const {
    const Instance& instance = instances[owner(variable)];
    return instance.module->variables[variable - instance.first_variable];
}

std::string Hierarchy::name(std::uint32_t variable) const {
    if (const auto other = renamed_.find(variable); other != renamed_.end()) return other->second;
    return qualified(join_path(instances[owner(variable)].path, declaration(variable).name));
}

} // namespace replay::process
