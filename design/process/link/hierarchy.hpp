#pragma once

#include "design/process/link/logic.hpp"

#include <memory>
#include <utility>

namespace replay::process {

struct Instance {
    const Module* module = nullptr;
    std::uint32_t parent = 0;
    std::string path; ///< Below the top module.
    Origin origin;    ///< Where it is instantiated.
    std::vector<std::uint32_t> children;
    std::uint32_t first_variable = 0;
    std::vector<Role> roles;      ///< Of its processes.
    std::vector<bool> is_guarded; ///< The same. See guards.hpp.
    const ModuleLogic* logic = nullptr;
};

/// A process of an instance.
struct Thread {
    std::uint32_t instance = 0;
    std::uint32_t process = 0;

    auto operator<=>(const Thread&) const = default;
};

/// The design's instances, with every variable numbered once across them all. Instance 0 is that of the packages, and
/// instance 1 the top.
class Hierarchy {
public:
    static constexpr std::uint32_t top = 1;

    Hierarchy(const Design& design, std::string prefix);

    /// Decides which arrays are memories, and lowers each module for that and for the roles that its processes have.
    void lower(Diagnostics& diagnostics);

    const Design& design;
    std::vector<Instance> instances;
    std::vector<Thread> threads; ///< In source order, with each instance's in the place of its instantiation.

    std::uint32_t variables() const { return static_cast<std::uint32_t>(bound_.size()); }
    /// The number of what an instance knows as its variable `index`.
    std::uint32_t bound(std::uint32_t instance, std::uint32_t index) const {
        return bound_[instances[instance].first_variable + index];
    }
    Span bound(std::uint32_t instance, const Span& bits) const {
        return {bound(instance, bits.variable), bits.offset, bits.width};
    }
    std::uint32_t owner(std::uint32_t variable) const { return owners_[variable]; }
    const Variable& declaration(std::uint32_t variable) const;
    bool is_memory(std::uint32_t variable) const { return is_memory_[variable]; }
    const Logic& logic(const Thread& thread) const {
        return instances[thread.instance].logic->processes[thread.process];
    }
    const Module& module(const Thread& thread) const { return *instances[thread.instance].module; }
    const Process& process(const Thread& thread) const { return module(thread).processes[thread.process]; }
    const Usage& usage(const Thread& thread) const { return usages_.at(&module(thread))[thread.process]; }
    Role role(const Thread& thread) const { return instances[thread.instance].roles[thread.process]; }
    void set_role(const Thread& thread, Role role) { instances[thread.instance].roles[thread.process] = role; }
    bool is_guarded(const Thread& thread) const { return instances[thread.instance].is_guarded[thread.process]; }
    void set_guarded(const Thread& thread, bool is) { instances[thread.instance].is_guarded[thread.process] = is; }
    /// For an array whose elements must each be a register.
    void rule_out_memory(std::uint32_t variable) { no_memories_.insert(variable); }
    /// See level_ports.hpp.
    bool allows_level_ports = false;
    std::uint32_t follow(std::uint32_t instance, const Route& route) const;

    // As the netlist has them.
    std::string qualified(std::string_view name) const { return join_path(prefix_, name); }
    std::string name(std::uint32_t variable) const;
    /// Scopes are the instances from the top on, and packages count as the top.
    static Origin placed(std::uint32_t instance, Origin origin) {
        origin.scope = std::max(instance, top) - top;
        return origin;
    }
    Origin origin(std::uint32_t variable) const { return placed(owner(variable), declaration(variable).origin); }

private:
    std::uint32_t add_instance(std::uint32_t module, std::uint32_t parent, std::string path, const Origin& origin);
    void bind_variables();
    void tell_names_apart();
    void choose_memories(Diagnostics& diagnostics);

    std::string prefix_;
    std::vector<std::uint32_t> bound_;
    std::vector<std::uint32_t> owners_;
    std::vector<bool> is_memory_;
    std::set<std::uint32_t> no_memories_;
    std::map<std::uint32_t, std::string> renamed_;
    std::map<const Module*, std::vector<Usage>> usages_;
    std::map<std::tuple<const Module*, std::vector<bool>, std::vector<Role>, std::vector<bool>>,
             std::unique_ptr<ModuleLogic>>
        logic_;
};

} // namespace replay::process
