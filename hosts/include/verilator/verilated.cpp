// Each program that replay-verilator builds has this once. It needs no library at link time, as it loads replay's own
// when the first model is made.
#include "verilated.h"

#include <sys/stat.h>

// Before glibc 2.34 these were in a library that a Makefile may not name.
extern "C" void* dlopen(const char*, int) noexcept VL_ATTR_WEAK;
extern "C" void* dlsym(void*, const char*) noexcept VL_ATTR_WEAK;
extern "C" char* dlerror() noexcept VL_ATTR_WEAK;

namespace replay_verilator {

/// In verilated_dpi.cpp, which a program without DPI may lack.
void bind_dpi(void* library, void* (*find)(void*, const char*)) VL_ATTR_WEAK;

namespace {

using Callbacks = std::vector<std::pair<Verilated::VoidPCb, void*>>;

Callbacks& callbacks(bool is_for_exit) {
    static Callbacks* const lists = new Callbacks[2]; // Destructors of static objects still use them.
    return lists[is_for_exit];
}

void remove(Callbacks& list, Verilated::VoidPCb function, void* data) {
    list.erase(std::remove(list.begin(), list.end(), std::make_pair(function, data)), list.end());
}

void run(const Callbacks list) {
    for (const auto& callback : list) callback.first(callback.second);
}

void print_at(const char* kind, const char* file, int line, const char* text) {
    if (file != nullptr && *file != '\0')
        VL_PRINTF("%s: %s:%d: %s\n", kind, file, line, text);
    else
        VL_PRINTF("%s: %s\n", kind, text);
}

[[noreturn]] void refuse(const std::string& text) {
    vl_fatal("", 0, "", text.c_str());
    std::exit(1);
}

const ReplayLibrary* load(const char* path) {
    if (&dlopen == nullptr) refuse("this program cannot load replay's library; link it with -ldl");
    constexpr int lazy = 1;
    void* const library = dlopen(path, lazy);
    void* const entry = library != nullptr ? dlsym(library, VL_STRINGIFY(REPLAY_VERILATOR_ENTRY)) : nullptr;
    if (entry == nullptr) refuse(std::string(dlerror()) + "; if replay has moved or changed, build this program again");
    if (&bind_dpi != nullptr) bind_dpi(library, dlsym);
    return reinterpret_cast<const ReplayLibrary* (*)()>(entry)();
}

const char* const time_units[] = {"1fs", "10fs", "100fs", "1ps", "10ps", "100ps", "1ns", "10ns", "100ns",
                                  "1us", "10us", "100us", "1ms", "10ms", "100ms", "1s",  "10s",  "100s"};
constexpr int femtoseconds = -15;

/// Null unless the text starts so.
const char* after(const std::string& text, const std::string& start) {
    return text.compare(0, start.size(), start) == 0 ? text.c_str() + start.size() : nullptr;
}

void report(void* model, ReplayEvent event, const char* file, int line, const char* text) {
    VerilatedContext* const context = static_cast<VerilatedModel*>(model)->contextp();
    Verilated::threadContextp(context);
    if (event == REPLAY_FINISH) return vl_finish(file, line, "");
    if (event == REPLAY_FATAL) return vl_fatal(file, line, "", text);
    context->errorCountInc();
    vl_stop(file, line, "");
}

} // namespace

unsigned next_signal_number() {
    static std::atomic<unsigned> count{0};
    return count++;
}

void Root::replay_add(unsigned number, const char* name, size_t size) const {
    if (number >= m_signals.size()) m_signals.resize(number + 1);
    m_signals[number] = replay_model->replay_expose(name, size, true);
}

} // namespace replay_verilator

using namespace replay_verilator;

VL_ATTR_WEAK void vl_finish(const char* filename, int linenum, const char* /*hier*/) {
    VL_PRINTF("- %s:%d: Verilog $finish\n", filename, linenum);
    Verilated::gotFinish(true);
}

VL_ATTR_WEAK void vl_stop(const char* filename, int linenum, const char* hier) {
    if (Verilated::gotFinish()) return;
    Verilated::gotError(true);
    Verilated::gotFinish(true);
    if (Verilated::fatalOnError()) return vl_fatal(filename, linenum, hier, "Verilog $stop");
    print_at("%Error", filename, linenum, "Verilog $stop");
    Verilated::runFlushCallbacks();
}

VL_ATTR_WEAK void vl_fatal(const char* filename, int linenum, const char* /*hier*/, const char* msg) {
    Verilated::gotError(true);
    Verilated::gotFinish(true);
    print_at("%Error", filename, linenum, msg);
    VL_PRINTF("Aborting...\n");
    Verilated::runFlushCallbacks();
    Verilated::runExitCallbacks();
    std::exit(1);
}

VL_ATTR_WEAK void vl_warn(const char* filename, int linenum, const char* /*hier*/, const char* msg) {
    print_at("%Warning", filename, linenum, msg);
    Verilated::runFlushCallbacks();
}

__thread VerilatedContext* Verilated::s_context = nullptr;
VerilatedContext* Verilated::s_last = nullptr;

VerilatedContext* Verilated::defaultContextp() {
    static VerilatedContext* const context = new VerilatedContext;
    if (s_last == nullptr) threadContextp(context);
    return context;
}

void Verilated::mkdir(const char* folder) { ::mkdir(folder, 0777); }
void Verilated::addFlushCb(VoidPCb function, void* data) { callbacks(false).emplace_back(function, data); }
void Verilated::removeFlushCb(VoidPCb function, void* data) { remove(callbacks(false), function, data); }
void Verilated::addExitCb(VoidPCb function, void* data) { callbacks(true).emplace_back(function, data); }
void Verilated::removeExitCb(VoidPCb function, void* data) { remove(callbacks(true), function, data); }
void Verilated::runExitCallbacks() { run(callbacks(true)); }

void Verilated::runFlushCallbacks() {
    run(callbacks(false));
    std::fflush(stdout);
}

VerilatedContext::VerilatedContext() { Verilated::threadContextp(this); }

VerilatedContext::~VerilatedContext() {
    if (Verilated::s_context == this) Verilated::s_context = nullptr;
    if (Verilated::s_last == this) Verilated::s_last = nullptr;
    for (VerilatedModel* model : m_models) model->m_context = Verilated::defaultContextp();
}

const char* VerilatedContext::timeunitString() const { return time_units[m_timeunit - femtoseconds]; }
const char* VerilatedContext::timeprecisionString() const { return time_units[m_timeprecision - femtoseconds]; }

void VerilatedContext::commandArgs(int count, const char** arguments) {
    m_arguments.clear();
    commandArgsAdd(count, arguments);
}

void VerilatedContext::commandArgsAdd(int count, const char** arguments) {
    for (int i = 0; i < count; ++i) {
        m_arguments.emplace_back(arguments[i]);
        const std::string& word = m_arguments.back();
        if (const char* seed = after(word, "+verilator+seed+")) m_randSeed = std::atoi(seed);
        if (const char* reset = after(word, "+verilator+rand+reset+")) m_randReset = std::atoi(reset);
        if (const char* limit = after(word, "+verilator+error+limit+")) m_errorLimit = std::atoi(limit);
        if (word == "+verilator+noassert") m_assertOn = false;
    }
}

const char* VerilatedContext::commandArgsPlusMatch(const char* prefix) {
    for (const std::string& word : m_arguments)
        if (after(word, std::string("+") + prefix) != nullptr) return word.c_str();
    return "";
}

void VerilatedContext::trace(VerilatedTraceBaseC* trace, int levels, int options) {
    for (VerilatedModel* model : m_models) model->trace(trace, levels, options);
}

void VerilatedContext::internalsDump() const {
    VL_PRINTF("internalsDump:\n  Version: %s %s\n", Verilated::productName(), Verilated::productVersion());
    scopesDump();
}

void VerilatedContext::scopesDump() const {
    for (const VerilatedModel* model : m_models) VL_PRINTF("  Model %s: %s\n", model->name(), model->modelName());
}

VerilatedModel::VerilatedModel(VerilatedContext* context, const char* name, const ReplayDesign& design)
    : m_context(context != nullptr ? context : Verilated::threadContextp()), m_library(load(design.library)),
      m_design(design), m_name(name != nullptr ? name : "") {
    m_eval = m_library->eval;
    m_context->m_models.push_back(this);
    m_context->timeunit(design.time_unit);
    m_context->timeprecision(design.time_precision);
}

VerilatedModel::~VerilatedModel() {
    std::vector<VerilatedModel*>& models = m_context->m_models;
    models.erase(std::remove(models.begin(), models.end(), this), models.end());
}

void VerilatedModel::replay_connect(void* inputs, void* outputs) {
    const auto time = [](void* model) { return static_cast<VerilatedModel*>(model)->m_context->time(); };
    const ReplayHarness harness{this, start, time, report, inputs, outputs};
    m_model = m_library->create(&m_design, &harness);
    if (m_model == nullptr) std::exit(1);
}

void VerilatedModel::replay_disconnect() { m_library->destroy(m_model); }

void VerilatedModel::start(void* model, ReplayStart* start) {
    VerilatedModel& own = *static_cast<VerilatedModel*>(model);
    const VerilatedContext& context = *own.m_context;
    if (context.errorLimit() > 1)
        std::fprintf(stderr, "%%Warning: the error limit has no effect, as the first error ends a simulation\n");
    if (!context.assertOn())
        std::fprintf(stderr, "%%Warning: assertions stay on; to turn them off, build with --no-assert\n");
    for (const std::string& word : context.m_arguments) own.m_arguments.push_back(word.c_str());
    own.m_arguments.push_back(nullptr);
    *start = {own.m_arguments.data(), static_cast<uint32_t>(context.randSeed()), context.randReset()};
}

uint64_t VerilatedModel::nextTimeSlot() {
    const uint64_t time = m_library->next_time(m_model);
    if (time == UINT64_MAX) refuse("there is no next time slot; ask eventsPending() first");
    return time;
}

ReplaySignal* VerilatedModel::replay_expose(const char* name, size_t size, bool may_cool) {
    ReplaySignal* const signal = m_library->expose(m_model, name, size, may_cool);
    if (signal == nullptr) std::exit(1);
    return signal;
}

void VerilatedModel::trace(VerilatedTraceBaseC* trace, int /*levels*/, int /*options*/) {
    if (trace->isOpen()) refuse("trace() must come before the waveform's open()");
    if (std::count(trace->m_models.begin(), trace->m_models.end(), this) == 0) trace->m_models.push_back(this);
}

static void flush_trace(void* trace) { static_cast<VerilatedTraceBaseC*>(trace)->flush(); }

VerilatedTraceBaseC::~VerilatedTraceBaseC() { close(); }

void VerilatedTraceBaseC::open(const char* filename) {
    if (isOpen() || m_models.empty()) return;
    m_library = m_models[0]->m_library;
    const int precision = m_resolution != no_resolution ? m_resolution : m_models[0]->contextp()->timeprecision();
    m_trace = m_library->open_trace(filename, m_is_fst, precision);
    if (m_trace == nullptr) return;
    std::vector<const char*> scopes;
    for (const std::string& scope : m_scopes) scopes.push_back(scope.c_str());
    scopes.push_back(nullptr);
    for (const VerilatedModel* model : m_models)
        m_library->add_to_trace(m_trace, model->m_model, model->name(), scopes.data(), m_levels.data());
    Verilated::addFlushCb(flush_trace, this);
}

void VerilatedTraceBaseC::close() {
    if (m_trace == nullptr) return;
    Verilated::removeFlushCb(flush_trace, this);
    ReplayTrace* const trace = m_trace;
    m_trace = nullptr;
    m_library->close_trace(trace);
}

void VerilatedTraceBaseC::flush() {
    if (m_trace != nullptr) m_library->flush_trace(m_trace);
}

void VerilatedTraceBaseC::dumpvars(int levels, const std::string& scope) {
    m_scopes.push_back(scope);
    m_levels.push_back(levels);
    if (levels != 0) return;
    m_scopes.clear();
    m_levels.clear();
}

void VerilatedTraceBaseC::set_time_resolution(const std::string& unit) {
    std::string text = unit.find_first_of("0123456789") == 0 ? unit : "1" + unit;
    text.erase(std::remove(text.begin(), text.end(), ' '), text.end());
    const auto found = std::find(std::begin(time_units), std::end(time_units), text);
    if (found == std::end(time_units)) refuse("'" + unit + "' is no unit of time; give one such as 1ns");
    m_resolution = static_cast<int>(found - std::begin(time_units)) + femtoseconds;
}
