#include "hosts/dpi/dpi_code.hpp"

#include "hosts/dpi/fiber.hpp"
#include "support/error.hpp"

#include <csetjmp>
#include <cstdio>
#include <fcntl.h>
#include <ffi.h>
#include <iostream>
#include <unistd.h>

namespace replay::dpi {
namespace {

DpiCode* only_code = nullptr;
thread_local void* running_call = nullptr; ///< A DpiCode::Call.

/// That of an export which is called from outside any import.
constexpr Word outside_token = host_reply::unused - 1;

ffi_type* passed_type(const DpiType& type) {
    using enum DpiType::Kind;
    static const std::array signed_types{&ffi_type_sint8, &ffi_type_sint16, &ffi_type_sint32, &ffi_type_sint64};
    static const std::array unsigned_types{&ffi_type_uint8, &ffi_type_uint16, &ffi_type_uint32, &ffi_type_uint64};
    switch (type.kind) {
    case none: return &ffi_type_void;
    case signed_integer: return signed_types.at(std::countr_zero(type.size / 8));
    case unsigned_integer: return unsigned_types.at(std::countr_zero(type.size / 8));
    case real: return &ffi_type_double;
    case shortreal: return &ffi_type_float;
    case bit:
    case logic: return &ffi_type_uint8;
    case bit_vector: return &ffi_type_uint32;
    default: return &ffi_type_pointer;
    }
}

void flush_output() {
    std::cout.flush();
    std::clog.flush();
    std::fflush(stdout);
}

} // namespace

struct DpiCode::Import {
    explicit Import(const DpiRoutine& routine) : routine(routine) {
        for (const DpiArgument& argument : routine.arguments) {
            types.push_back(is_passed_by_value(argument) ? passed_type(argument.type[0]) : &ffi_type_pointer);
            offsets.push_back(slots);
            slots += (extent_of(argument.type).size + sizeof(std::uint64_t) - 1) / sizeof(std::uint64_t);
        }
        ffi_prep_cif(&interface, FFI_DEFAULT_ABI, static_cast<unsigned>(types.size()), passed_type(routine.result),
                     types.data());
    }

    const DpiRoutine& routine;
    std::vector<ffi_type*> types;
    std::vector<std::size_t> offsets; ///< Of each argument's value among the slots.
    std::size_t slots = 0;
    ffi_cif interface{};
    void* function = nullptr;
};

struct DpiCode::Call {
    Word token = 0;
    Import* import = nullptr;
    Scope* scope = nullptr;
    std::uint64_t time = 0;
    std::vector<std::uint64_t> slots;
    std::vector<void*> addresses; ///< Of each argument's value, or of its OpenArray.
    std::vector<void*> passed;    ///< As libffi takes them.
    std::deque<OpenArray> arrays;
    std::deque<std::string> strings;
    ffi_arg result = 0;

    std::optional<Fiber> fiber; ///< If the design has exports.
    Awaited awaited;
    std::exception_ptr failure;
    std::jmp_buf way_out{};
};

DpiCode::DpiCode(const Netlist& netlist, Options options) : boundary_(netlist.boundary), options_(std::move(options)) {
    if (only_code != nullptr) throw Error("only one design at a time can call DPI code");
    for (const DpiRoutine& routine : boundary_->routines) {
        if (routine.is_export)
            exports_[routine.key()] = &routine;
        else
            imports_[routine.key()] = std::make_unique<Import>(routine);
    }
    for (const std::string& name : boundary_->scopes) add_scope(name);
    for (const auto& [routine, scope] : boundary_->exports)
        exports_in_scopes_[export_key(boundary_->routines[routine], add_scope(scope).name)] =
            &boundary_->routines[routine];
    for (const replay::Scope& instance : netlist.scopes)
        add_scope(netlist.scopes[0].module + (instance.path.empty() || netlist.scopes[0].module.empty() ? "" : ".") +
                  instance.path);
    only_code = this;
}

DpiCode::~DpiCode() { only_code = nullptr; }

DpiCode* DpiCode::current() { return only_code; }

Scope& DpiCode::add_scope(const std::string& name) {
    return scopes_.try_emplace(scope_key(name), Scope{name, options_.scope_prefix + name}).first->second;
}

Scope* DpiCode::find_scope(std::string_view name) {
    if (name.starts_with(options_.scope_prefix)) name.remove_prefix(options_.scope_prefix.size());
    const auto known = scopes_.find(scope_key(name));
    return known == scopes_.end() ? nullptr : &known->second;
}

const char* DpiCode::running_import() {
    return running_call == nullptr ? nullptr : static_cast<Call*>(running_call)->import->routine.name.c_str();
}

Scope*& DpiCode::scope() {
    auto* const call = static_cast<Call*>(running_call);
    return call != nullptr && call->import->routine.is_context ? call->scope : outer_scope_;
}

std::optional<std::uint64_t> DpiCode::time() const {
    const auto* const call = static_cast<Call*>(running_call);
    return call != nullptr && call->import->routine.is_context ? std::optional(call->time) : std::nullopt;
}

void DpiCode::answer(Exchange& exchange) {
    const std::uint64_t key = exchange.take_long();
    if (const auto import = imports_.find(key); import != imports_.end()) return start(*import->second, exchange);
    if (key == host_message::request)
        return outside_.routine != nullptr ? give_export(outside_, outside_token, exchange)
                                           : exchange.give(host_reply::done);
    const Word token = key == host_message::returned ? exchange.take_word() : 0;
    Awaited* const awaited = token == outside_token      ? &outside_
                             : token - 1 < calls_.size() ? &calls_[token - 1]->awaited
                                                         : nullptr;
    if (awaited == nullptr || awaited->routine == nullptr)
        throw Error("the design has sent its DPI code a message that is not valid");
    take_export(*awaited, exchange);
    if (token == outside_token) return exchange.give(host_reply::done);
    go_on(*calls_[token - 1], exchange);
}

void DpiCode::start(Import& import, Exchange& exchange) {
    if (import.function == nullptr) import.function = options_.find(import.routine);
    if (idle_.empty()) {
        Call& added = *idle_.emplace_back(calls_.emplace_back(std::make_unique<Call>()).get());
        added.token = static_cast<Word>(calls_.size());
        if (!exports_in_scopes_.empty()) added.fiber.emplace([this, &added] { invoke(added); });
    }
    Call& call = *idle_.back();
    idle_.pop_back();
    call.import = &import;
    if (import.routine.is_context) {
        const auto scope = scopes_.find(exchange.take_long());
        call.scope = scope == scopes_.end() ? nullptr : &scope->second;
        call.time = exchange.take_long();
    }
    const std::size_t count = import.routine.arguments.size();
    call.slots.assign(import.slots, 0);
    call.addresses.resize(count);
    call.passed.resize(count);
    if (!call.arrays.empty()) call.arrays.clear();
    if (!call.strings.empty()) call.strings.clear();
    const Transfer transfer{exchange, handles_, call.strings};
    for (std::size_t i = 0; i < count; ++i) {
        const DpiArgument& argument = import.routine.arguments[i];
        const bool is_open = argument.type[0].kind == DpiType::Kind::open_array;
        call.addresses[i] = is_open ? static_cast<void*>(&call.arrays.emplace_back(argument, transfer))
                                    : &call.slots[import.offsets[i]];
        if (!is_open && argument.is_read) transfer.take(argument.type, static_cast<std::byte*>(call.addresses[i]));
        call.passed[i] = is_passed_by_value(argument) ? call.addresses[i] : static_cast<void*>(&call.addresses[i]);
    }
    go_on(call, exchange);
}

void DpiCode::invoke(Call& call) noexcept {
    // As exit() would, this passes over the destructors of the code that it leaves.
    if (_setjmp(call.way_out) != 0) return; // NOLINT(cert-err52-cpp, modernize-avoid-setjmp-longjmp)
    try {
        try {
            ffi_call(&call.import->interface, reinterpret_cast<void (*)()>(call.import->function), &call.result,
                     call.passed.data());
        } catch (const std::exception& error) {
            throw Error("the DPI function '{}' has thrown an exception: {}", call.import->routine.name, error.what());
        } catch (...) {
            throw Error("the DPI function '{}' has thrown an exception", call.import->routine.name);
        }
    } catch (...) {
        call.failure = std::current_exception();
    }
}

void DpiCode::go_on(Call& call, Exchange& exchange) {
    const DpiRoutine& routine = *(last_ = &call.import->routine);
    if (!exit_status_) {
        running_call = &call;
        if (call.fiber)
            call.fiber->resume();
        else
            invoke(call);
        running_call = nullptr;
    }
    if (call.failure) std::rethrow_exception(call.failure);
    if (exit_status_) return exchange.give(*exit_status_ == 0 ? host_reply::finish : host_reply::failure);
    if (call.awaited.routine != nullptr) return give_export(call.awaited, call.token, exchange);

    exchange.give(host_reply::done);
    const Transfer transfer{exchange, handles_, call.strings};
    if (routine.result.kind != DpiType::Kind::none)
        transfer.give({&routine.result, 1}, reinterpret_cast<std::byte*>(&call.result));
    for (std::size_t i = 0; i < routine.arguments.size(); ++i) {
        const DpiArgument& argument = routine.arguments[i];
        if (!argument.is_written) continue;
        if (argument.type[0].kind == DpiType::Kind::open_array)
            static_cast<const OpenArray*>(call.addresses[i])->give(transfer);
        else
            transfer.give(argument.type, static_cast<std::byte*>(call.addresses[i]));
    }
    idle_.push_back(&call);
}

void DpiCode::give_export(Awaited& awaited, Word token, Exchange& exchange) {
    exchange.give(token);
    exchange.give_long(awaited.key);
    const Transfer transfer{exchange, handles_, awaited.strings};
    for (std::size_t i = 0; const DpiArgument& argument : awaited.routine->arguments)
        if (const void* const value = awaited.arguments[i++]; argument.is_read)
            transfer.give(argument.type, static_cast<const std::byte*>(value));
}

void DpiCode::take_export(Awaited& awaited, Exchange& exchange) {
    const DpiRoutine& routine = *std::exchange(awaited.routine, nullptr);
    const Transfer transfer{exchange, handles_, awaited.strings};
    // C may still hold those of a few calls before.
    constexpr std::size_t kept_strings = 64;
    while (awaited.strings.size() > kept_strings) awaited.strings.pop_front();
    if (routine.result.kind != DpiType::Kind::none)
        transfer.take({&routine.result, 1}, static_cast<std::byte*>(awaited.result));
    for (std::size_t i = 0; const DpiArgument& argument : routine.arguments)
        if (void* const value = awaited.arguments[i++]; argument.is_written)
            transfer.take(argument.type, static_cast<std::byte*>(value));
}

void DpiCode::aim(Awaited& awaited, std::uint64_t routine_key) {
    const DpiRoutine& routine = *exports_.at(routine_key);
    if (scope() == nullptr)
        throw Error("C code calls the export '{}' in no scope; declare the import `context`, or call svSetScope",
                    routine.name);
    awaited.key = export_key(routine, scope()->name);
    if (!exports_in_scopes_.contains(awaited.key))
        throw Error("C code calls the export '{}' in the scope {}, which has none of that name; call svSetScope first",
                    routine.name, scope()->shown_name);
    awaited.routine = &routine;
}

void DpiCode::call_export(std::uint64_t routine_key, void** arguments, void* result) {
    auto* const call = static_cast<Call*>(running_call);
    Awaited& awaited = call != nullptr ? call->awaited : outside_;
    awaited.arguments = arguments;
    awaited.result = result;
    if (call == nullptr) {
        const std::string& name = exports_.at(routine_key)->name;
        if (!options_.request) throw Error("C code calls the export '{}' from outside any import", name);
        aim(awaited, routine_key);
        options_.request();
        if (std::exchange(awaited.routine, nullptr) != nullptr)
            throw Error("the export '{}' has not returned: it waits, or the design has finished", name);
        return;
    }
    try {
        aim(awaited, routine_key);
    } catch (...) {
        call->failure = std::current_exception();
    }
    if (call->failure || !call->fiber)
        _longjmp(call->way_out, 1); // NOLINT(cert-err52-cpp, modernize-avoid-setjmp-longjmp)
    call->fiber->suspend();
}

void DpiCode::exit(int status) {
    if (running_call == nullptr) return;
    exit_status_ = status;
    _longjmp(static_cast<Call*>(running_call)->way_out, 1); // NOLINT(cert-err52-cpp, modernize-avoid-setjmp-longjmp)
}

void DpiCode::note_freed(void* pointer) {
    if (running_call != nullptr) handles_.forget(pointer);
}

void DpiCode::begin_repeating() {
    flush_output();
    const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
        silenced_.emplace_back(fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
        dup2(nowhere.number(), stream);
    }
}

void DpiCode::end_repeating() {
    flush_output();
    for (int stream = STDOUT_FILENO; const Descriptor& own : std::exchange(silenced_, {})) dup2(own.number(), stream++);
}

std::string DpiCode::last_answerer() const {
    return last_ == nullptr ? "the DPI code" : std::format("the DPI function '{}'", last_->name);
}

} // namespace replay::dpi
