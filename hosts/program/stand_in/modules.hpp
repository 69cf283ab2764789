#pragma once

#include "hosts/program/stand_in/followed.hpp"
#include "hosts/program/stand_in/workshop.hpp"

#include <unordered_map>
#include <unordered_set>

namespace replay::program {

/// What a resume has learnt of a kernel's structs. See padding.cpp.
struct Padding {
    struct OfShape {
        std::vector<bool> is_harmless; ///< For each byte of the arguments.
        std::uint64_t launches = 0;    ///< Those with other bytes than the recorded ones.
    };
    std::unordered_map<std::uint64_t, OfShape> by_shape;
    std::unordered_set<std::uint64_t> tried; ///< Digests of whole launches.
    bool is_stale = false; ///< Whether it has been handed an address of the host where it could load it.
    std::uint64_t rehearsed = 0;
    /// The start of each buffer in a rehearsed launch, by the offset of its pointer among the arguments.
    std::optional<std::map<std::size_t, std::string>> samples;
    std::uint64_t sampled = 0; ///< That launch's situation.
    std::string doubt;         ///< For a graph, the `mismatch` of a node whose bytes are not the recorded ones.
};

struct Kernel {
    std::uint64_t id = 0;
    std::uint64_t code = 0;
    std::string mangled;
    std::vector<Parameter> parameters;
    Signature signature;
    std::size_t argument_bytes = 0;
    /// It only keeps the GPU waiting until the host has queued what it wants to time, and must not be waited for.
    bool is_delay = false;
    bool is_logged = false;
    std::uint64_t launches = 0;
    std::uint64_t repeated = 0;                 ///< How many of them were run more than once.
    std::optional<std::vector<bool>> is_loaded; ///< For each byte of the arguments, if its code tells.
    std::optional<Followed> followed;           ///< Unless the driver may run other code than was examined.
    Padding padding;

    Kernel(std::string name, std::vector<Parameter> all);
    bool may_load(std::size_t at) const { return at < argument_bytes && (!is_loaded || (*is_loaded)[at]); }
};

/// The device code that the program has loaded. Libraries register thousands of modules, so one is examined only when
/// a kernel of it is launched.
class Modules {
public:
    explicit Modules(Vendor& vendor) : vendor_(vendor) {}

    /// `lasts` says whether the image stays in memory for as long as the module.
    void add(void* module, const void* image, bool lasts);
    void add_file(void* module, const char* path);
    /// Another handle of the same module.
    void add_alias(void* alias, void* module);
    /// What keeps a program that launches one of its kernels from being resumed.
    void add_limit(void* module, std::string reason);
    void add_kernel(void* kernel, void* module, const char* name);
    void add_kernel_alias(void* alias, void* kernel);
    /// Returns the addresses of its variables.
    std::vector<Address> remove(void* module);
    /// For a context that has gone. Code that belongs to none is loaded again, with new variables.
    void forget_variables();

    struct Found {
        std::function<void(const std::string& name, Vendor::Extent range)> variable;
        std::function<void(const std::string& reason)> limit;
    };
    /// The first call for a module's kernels reports its variables. Null if the driver does not know the handle.
    Kernel* kernel(void* handle, Link& link, const std::string& architecture, const Found& found);
    /// The same at less cost, or null if it has not been asked for yet.
    Kernel* known(void* handle) const {
        const auto found = kernels_.find(handle);
        return found != kernels_.end() ? found->second.kernel.get() : nullptr;
    }
    /// Reports a variable that the program has asked for.
    void add_variable(void* module, const std::string& name, Vendor::Extent range, const Found& found);

private:
    struct Examined {
        std::uint64_t code = 0;
        std::optional<std::vector<Parameter>> parameters;
        std::optional<std::vector<Parameter>> loads;
        bool is_sure = false;
    };
    struct Module {
        void* handle = nullptr;
        const char* image = nullptr; ///< Into `copy`, unless it lasts.
        std::string copy;
        std::string limit;
        bool is_examined = false;
        bool has_variables = false;
        std::unordered_map<std::string, Examined> kernels;
        std::vector<std::string> variable_names;
        std::vector<Address> variables;
    };
    struct Handle {
        std::shared_ptr<Module> module;
        std::string name;
        std::unique_ptr<Kernel> kernel;
    };
    static void examine(Module& module, Link& link, const std::string& architecture, const Found& found);

    Vendor& vendor_;
    std::unordered_map<void*, std::shared_ptr<Module>> modules_;
    std::unordered_map<void*, Handle> kernels_;
};

} // namespace replay::program
