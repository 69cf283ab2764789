// A design's DPI code: it makes a C call of each message, and a reply of what that returns, or of each export that it
// calls meanwhile. svdpi.h has no handle for a simulation, so only one of these may exist at a time.
#pragma once

#include "design/netlist/netlist.hpp"
#include "hosts/dpi/c_values.hpp"
#include "support/descriptor.hpp"

#include <map>

namespace replay::dpi {

/// What an svScope points to.
struct Scope {
    std::string name;       ///< As the design has it.
    std::string shown_name; ///< As C does.
    std::map<void*, void*> data;
};

class DpiCode final : public HostCode {
public:
    struct Options {
        /// The function for an import, when that is first called. Throws Error if there is none.
        std::function<void*(const DpiRoutine&)> find;
        std::string scope_prefix; ///< Goes before the names that C sees, as "TOP." does under a harness.
        /// For an export that is called from outside any import: has the design send host_message::request, and run.
        std::function<void()> request;
    };
    /// The netlist must have a Boundary.
    DpiCode(const Netlist& netlist, Options options);
    ~DpiCode() override;
    DpiCode(const DpiCode&) = delete;
    DpiCode& operator=(const DpiCode&) = delete;

    /// Null if there is none.
    static DpiCode* current();

    void answer(Exchange& exchange) override;
    /// What the code prints meanwhile is dropped.
    void begin_repeating() override;
    void end_repeating() override;
    std::string last_answerer() const override;

    // For the code that is called.

    /// The name of the import that this thread is in, or null.
    static const char* running_import();
    Scope*& scope();
    /// Null if the design has none of that name.
    Scope* find_scope(std::string_view name);
    /// In units of Boundary::precision. Nothing unless it is in a context import.
    std::optional<std::uint64_t> time() const;
    std::uint32_t precision() const { return boundary_->precision; }
    /// `arguments` are the addresses of their values. Within an import an error ends that, and otherwise it is thrown.
    void call_export(std::uint64_t routine_key, void** arguments, void* result);
    /// Ends the import that this thread is in, and with it the instance. Returns if there is none.
    void exit(int status);
    void note_freed(void* pointer);

private:
    struct Import;
    struct Call;
    /// An export that C waits for.
    struct Awaited {
        const DpiRoutine* routine = nullptr;
        std::uint64_t key = 0;
        void** arguments = nullptr;
        void* result = nullptr;
        std::deque<std::string> strings; ///< That it has given.
    };

    Scope& add_scope(const std::string& name);
    void start(Import& import, Exchange& exchange);
    void invoke(Call& call) noexcept;
    void go_on(Call& call, Exchange& exchange);
    void give_export(Awaited& awaited, Word token, Exchange& exchange);
    void take_export(Awaited& awaited, Exchange& exchange);
    void aim(Awaited& awaited, std::uint64_t routine_key);

    std::shared_ptr<const Boundary> boundary_;
    Options options_;
    boost::unordered_flat_map<std::uint64_t, std::unique_ptr<Import>> imports_; ///< By key, as are the next three.
    std::map<std::uint64_t, const DpiRoutine*> exports_;
    std::map<std::uint64_t, const DpiRoutine*> exports_in_scopes_;
    std::map<std::uint64_t, Scope> scopes_;
    Handles handles_;

    std::vector<std::unique_ptr<Call>> calls_; ///< The token of each is its index plus one.
    std::vector<Call*> idle_;
    const DpiRoutine* last_ = nullptr;
    Scope* outer_scope_ = nullptr; ///< Outside context imports.
    Awaited outside_;
    std::optional<int> exit_status_;
    std::vector<Descriptor> silenced_; ///< Standard output and standard error, while it repeats.
};

} // namespace replay::dpi
