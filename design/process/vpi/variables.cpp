#include "design/process/vpi/variables.hpp"

#include "design/process/link/habits.hpp"

#include <algorithm>

namespace replay::process {

VpiVariables::VpiVariables(const Design& design) : design_(design) {
    for (const Module& module : design.modules) writers_.emplace_back(module.variables.size());
    for (std::uint32_t module = 0; module < design.modules.size(); ++module) {
        for (const Process& process : design.modules[module].processes) {
            if (process.kind == Process::Kind::initializer) continue;
            const Habits habits(design.modules[module], process, process.function);
            Writers kind = process.kind == Process::Kind::continuous ? Writers::continuous : Writers::procedural;
            if (process.kind == Process::Kind::initial && !habits.lets_time_pass) kind = Writers::time_zero;
            for (const std::uint32_t index : habits.written) note(module, index, kind);
            for (const std::uint32_t index : habits.overridden) note(module, index, Writers::procedural);
        }
    }
    // What drives a port drives the net outside it too.
    for (bool has_spread = true; std::exchange(has_spread, false);) {
        for (auto module = static_cast<std::uint32_t>(design.modules.size()); module-- > 0;) {
            const auto spread = [&](std::uint32_t from, std::uint32_t to) {
                if (writers(module, from) <= writers(module, to)) return;
                note(module, to, writers(module, from));
                has_spread = true;
            };
            for (const auto& [inner, outer] : design.modules[module].aliases) {
                spread(inner.variable, outer.variable);
                if (!design.modules[module].variables[inner.variable].elsewhere) spread(outer.variable, inner.variable);
            }
        }
    }
}

std::optional<std::pair<std::uint32_t, std::uint32_t>> VpiVariables::target(std::uint32_t module,
                                                                            std::uint32_t index) const {
    const Variable& variable = design_.modules[module].variables[index];
    if (!variable.elsewhere) return std::pair(module, index);
    if (variable.elsewhere->to_packages) return std::pair(0U, variable.target);
    if (variable.elsewhere->up != 0) return {};
    for (const std::uint32_t child : variable.elsewhere->down) module = design_.modules[module].children[child].module;
    return std::pair(module, variable.target);
}

void VpiVariables::note(std::uint32_t module, std::uint32_t index, Writers writers) {
    const auto own = target(module, index);
    Writers& known = own ? writers_[own->first][own->second] : by_name_[design_.modules[module].variables[index].name];
    known = std::max(known, writers);
}

VpiVariables::Writers VpiVariables::writers(std::uint32_t module, std::uint32_t index) const {
    const std::string& name = design_.modules[module].variables[index].name;
    const auto named = by_name_.find(name.substr(name.rfind('.') + 1));
    const auto own = target(module, index);
    return std::max(own ? writers_[own->first][own->second] : Writers::none,
                    named == by_name_.end() ? Writers::none : named->second);
}

std::optional<VpiVariables::Found> VpiVariables::find(std::string_view name) {
    Found found{.module = design_.top, .is_in_root = true};
    if (name.find("::") != std::string_view::npos) found = {.route = {.to_packages = true}};
    for (;;) {
        const Module& module = design_.modules[found.module];
        const auto [names, added] = names_.try_emplace(found.module);
        for (std::uint32_t index = 0; added && index < module.variables.size(); ++index)
            if (!module.variables[index].elsewhere) names->second.emplace(module.variables[index].name, index);
        if (const auto own = names->second.find(std::string(name)); own != names->second.end()) {
            found.index = own->second;
            return found;
        }
        const auto child = std::ranges::find_if(module.children, [&](const Child& each) {
            return name.starts_with(each.name) && name.substr(each.name.size()).starts_with('.');
        });
        if (child == module.children.end()) return {};
        name.remove_prefix(child->name.size() + 1);
        found.route.down.push_back(static_cast<std::uint32_t>(child - module.children.begin()));
        found.module = child->module;
        found.is_in_root = module.name.empty();
    }
}

void VpiVariables::add_usual(std::uint32_t number, const std::string& path, bool is_root,
                             std::vector<VpiSlot>& reach) const {
    const Module& module = design_.modules[number];
    // A wrapper has in its own scope what the ports of another top are.
    const bool has_ports = is_root && std::ranges::any_of(module.variables, &Variable::is_port);
    for (std::uint32_t index = 0; index < module.variables.size(); ++index) {
        const Variable& variable = module.variables[index];
        const bool is_array = !variable.shape.unpacked.empty();
        if (variable.elsewhere || variable.is_scratch || variable.is_event || variable.has_handles ||
            (!is_root && variable.in_module) || (is_array && !variable.is_port && variable.net == NetKind::none))
            continue;
        const std::string name = join_path(path, variable.name);
        const Writers own = writers(number, index);
        if (own <= Writers::time_zero)
            reach.push_back({name, VpiSlot::Access::write, 0, variable.shape.element_width,
                             static_cast<std::uint32_t>(variable.shape.elements())});
        if (own != Writers::none && !is_array && (variable.is_port || !has_ports)) reach.push_back({name});
    }
    if (!is_root) return;
    for (const Child& child : module.children)
        add_usual(child.module, join_path(path, child.name), module.name.empty(), reach);
}

std::vector<VpiSlot> VpiVariables::usual_reach() const {
    std::vector<VpiSlot> reach;
    add_usual(design_.top, {}, true, reach);
    return reach;
}

} // namespace replay::process
