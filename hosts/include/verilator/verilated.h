// The interface that Verilator documents for a C++ harness, over replay. verilated.cpp has the rest of it.
#ifndef REPLAY_VERILATED_H
#define REPLAY_VERILATED_H

#include "replay_verilator.h"
#include "verilated_config.h"
#include "verilated_types.h"

// Harnesses count on all these.
#include <algorithm>
#include <array>
#include <atomic>
#include <cassert>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#ifndef VL_PRINTF
#define VL_PRINTF printf
#endif
#ifndef VL_VPRINTF
#define VL_VPRINTF vprintf
#endif
#define VL_PRINTF_MT VL_PRINTF
#define VL_DBG_MSGF VL_PRINTF

// A harness may define one of these, in place of setting its context's time.
#if defined(VL_TIME_CONTEXT) || defined(VL_NO_LEGACY)
#define REPLAY_TIME_STAMP() 0
#elif defined(VL_TIME_STAMP64)
uint64_t vl_time_stamp64() VL_ATTR_WEAK;
#define REPLAY_TIME_STAMP() (&vl_time_stamp64 != nullptr ? vl_time_stamp64() : 0)
#else
double sc_time_stamp() VL_ATTR_WEAK;
#define REPLAY_TIME_STAMP() (&sc_time_stamp != nullptr ? static_cast<uint64_t>(sc_time_stamp()) : 0)
#endif

// It may also define these. `hier` is always empty.
void vl_finish(const char* filename, int linenum, const char* hier);
void vl_stop(const char* filename, int linenum, const char* hier);
void vl_fatal(const char* filename, int linenum, const char* hier, const char* msg);
void vl_warn(const char* filename, int linenum, const char* hier, const char* msg);
#define VL_FINISH_MT vl_finish
#define VL_STOP_MT vl_stop
#define VL_FATAL_MT vl_fatal
#define VL_WARN_MT vl_warn

class VerilatedModel;
class VerilatedTraceBaseC;

#define REPLAY_SETTING(Type, name, first)      \
public:                                        \
    Type name() const { return m_##name; }     \
    void name(Type value) { m_##name = value; } \
                                               \
private:                                       \
    Type m_##name = first;

/// The time, the arguments and the fate of some models.
class VerilatedContext {
public:
    VerilatedContext();
    virtual ~VerilatedContext();
    VL_UNCOPYABLE(VerilatedContext);

    uint64_t time() const { return m_time != 0 ? m_time : REPLAY_TIME_STAMP(); }
    void time(uint64_t value) { m_time = value; }
    void timeInc(uint64_t step) { m_time += step; }
    const char* timeunitString() const;
    const char* timeprecisionString() const;

    void commandArgs(int count, const char** arguments);
    void commandArgs(int count, char** arguments) { commandArgs(count, const_cast<const char**>(arguments)); }
    void commandArgsAdd(int count, const char** arguments);
    /// The first argument that starts with a plus sign and this, or "".
    const char* commandArgsPlusMatch(const char* prefix);

    void errorCountInc() { ++m_errorCount; }
    void traceEverOn(bool is_on) { m_calcUnusedSigs = m_calcUnusedSigs || is_on; }
    /// All its models.
    void trace(VerilatedTraceBaseC* trace, int levels, int options = 0);
    unsigned threadsInModels() const { return 1; }
    void internalsDump() const;
    void scopesDump() const;
    /// There are none to print.
    void statsPrintSummary() {}
    static void debug(int /*level*/) {}
    void prepareClone() {}

    REPLAY_SETTING(bool, gotFinish, false)
    REPLAY_SETTING(bool, gotError, false)
    REPLAY_SETTING(bool, fatalOnError, true)
    REPLAY_SETTING(int, errorCount, 0)
    REPLAY_SETTING(int, timeunit, -12)
    REPLAY_SETTING(int, timeprecision, -12)
    // A model reads these two as it is first evaluated.
    REPLAY_SETTING(int, randReset, 0)
    REPLAY_SETTING(int, randSeed, 0)
    // It warns if one of these two was changed, as neither has an effect.
    REPLAY_SETTING(bool, assertOn, true)
    REPLAY_SETTING(int, errorLimit, 1)
    // Nor have these.
    REPLAY_SETTING(bool, calcUnusedSigs, false)
    REPLAY_SETTING(bool, fatalOnVpiError, true)
    REPLAY_SETTING(bool, quiet, false)
    REPLAY_SETTING(unsigned, threads, 1)

    friend class VerilatedModel;
    uint64_t m_time = 0;
    std::deque<std::string> m_arguments;
    std::vector<VerilatedModel*> m_models;
};
#undef REPLAY_SETTING

#define REPLAY_SETTING(Type, name)                              \
    static Type name() { return threadContextp()->name(); }     \
    static void name(Type value) { threadContextp()->name(value); }

/// The same calls for the context that was made last, and what belongs to the whole process.
class Verilated {
public:
    static VerilatedContext* threadContextp() { return VL_LIKELY(s_context) ? s_context : lastContextp(); }
    static void threadContextp(VerilatedContext* context) { s_last = s_context = context; }
    static VerilatedContext* lastContextp() { return s_last != nullptr ? s_last : defaultContextp(); }
    static VerilatedContext* defaultContextp();

    REPLAY_SETTING(bool, gotFinish)
    REPLAY_SETTING(bool, gotError)
    REPLAY_SETTING(bool, fatalOnError)
    REPLAY_SETTING(bool, fatalOnVpiError)
    REPLAY_SETTING(bool, assertOn)
    REPLAY_SETTING(bool, calcUnusedSigs)
    REPLAY_SETTING(int, errorCount)
    REPLAY_SETTING(int, errorLimit)
    REPLAY_SETTING(int, randReset)
    REPLAY_SETTING(int, randSeed)
    REPLAY_SETTING(uint64_t, time)
    static void timeInc(uint64_t step) { threadContextp()->timeInc(step); }
    static int timeunit() { return threadContextp()->timeunit(); }
    static int timeprecision() { return threadContextp()->timeprecision(); }
    static void errorCountInc() { threadContextp()->errorCountInc(); }
    static void traceEverOn(bool is_on) { threadContextp()->traceEverOn(is_on); }
    static void commandArgs(int count, const char** arguments) { threadContextp()->commandArgs(count, arguments); }
    static void commandArgs(int count, char** arguments) { threadContextp()->commandArgs(count, arguments); }
    static void commandArgsAdd(int count, const char** more) { threadContextp()->commandArgsAdd(count, more); }
    static const char* commandArgsPlusMatch(const char* start) { return threadContextp()->commandArgsPlusMatch(start); }
    static void internalsDump() { threadContextp()->internalsDump(); }
    static void scopesDump() { threadContextp()->scopesDump(); }

    static int debug() { return 0; }
    static void debug(int /*level*/) {}
    static const char* productName() { return VERILATOR_PRODUCT; }
    static const char* productVersion() { return VERILATOR_VERSION; }
    static void mkdir(const char* folder);
    static void quiesce() {}

    using VoidPCb = void (*)(void*);
    static void addFlushCb(VoidPCb function, void* data);
    static void removeFlushCb(VoidPCb function, void* data);
    static void runFlushCallbacks();
    static void flushCall() { runFlushCallbacks(); }
    static void addExitCb(VoidPCb function, void* data);
    static void removeExitCb(VoidPCb function, void* data);
    static void runExitCallbacks();

private:
    friend class VerilatedContext;
    static __thread VerilatedContext* s_context;
    static VerilatedContext* s_last;
};
#undef REPLAY_SETTING

#define VL_TIME_Q() (Verilated::threadContextp()->time())
#define VL_TIME_D() (static_cast<double>(VL_TIME_Q()))

/// All of a model but its ports.
class VerilatedModel {
public:
    virtual ~VerilatedModel();
    VL_UNCOPYABLE(VerilatedModel);

    VerilatedContext* contextp() const { return m_context; }
    const char* name() const { return m_name.c_str(); }
    const char* hierName() const { return name(); }
    virtual const char* modelName() const = 0;
    unsigned threads() const { return 1; }

    void final() { m_library->final(m_model); }
    bool eventsPending() { return !m_context->gotFinish() && m_library->next_time(m_model) != UINT64_MAX; }
    uint64_t nextTimeSlot();
    void trace(VerilatedTraceBaseC* trace, int levels, int options = 0);
    /// A child process needs neither of these.
    void prepareClone() const {}
    void atClone() const {}

    // For generated code.
    ReplaySignal* replay_expose(const char* name, size_t size, bool may_cool);
    void replay_touch(ReplaySignal* signal) { m_library->touch(m_model, signal); }

protected:
    VerilatedModel(VerilatedContext* context, const char* name, const ReplayDesign& design);
    void replay_connect(void* inputs, void* outputs);
    void replay_disconnect();
    void replay_eval() { m_eval(m_model, m_context->time()); }
    void replay_run_alone() { m_library->run_alone(m_model); }

private:
    friend class VerilatedContext;
    friend class VerilatedTraceBaseC;
    static void start(void* model, ReplayStart* start);

    void (*m_eval)(ReplayModel*, uint64_t);
    ReplayModel* m_model = nullptr;
    VerilatedContext* m_context;
    const ReplayLibrary* m_library;
    const ReplayDesign& m_design;
    std::string m_name;
    std::vector<const char*> m_arguments;
};

namespace replay_verilator {

/// Stands for one signal, so that each has a function of its own below.
template <typename Value, uint64_t Key>
struct Name {
    const char* text;
};

unsigned next_signal_number();

/// In the header of a model's root, the name of each signal is a macro that calls replay_at(). So only those that a
/// harness names cost it anything.
class Root {
public:
    template <typename Value, uint64_t Key>
    Value& replay_at(Name<Value, Key> name) const {
        static const unsigned number = next_signal_number();
        if (VL_UNLIKELY(number >= m_signals.size() || m_signals[number] == nullptr))
            replay_add(number, name.text, sizeof(Value));
        ReplaySignal* const signal = m_signals[number];
        if (VL_UNLIKELY(signal->is_cold)) replay_model->replay_touch(signal);
        return *static_cast<Value*>(signal->bytes);
    }

    VerilatedModel* replay_model = nullptr;

private:
    void replay_add(unsigned number, const char* name, size_t size) const;

    mutable std::vector<ReplaySignal*> m_signals;
};

/// The header of a module with public signals has one, by which a model knows that the harness can reach those.
struct Inclusion {
    explicit Inclusion(bool& is_included) { is_included = true; }
};

} // namespace replay_verilator

/// A waveform file of either format.
class VerilatedTraceBaseC {
public:
    virtual ~VerilatedTraceBaseC();
    VL_UNCOPYABLE(VerilatedTraceBaseC);

    virtual void open(const char* filename);
    virtual bool isOpen() const { return m_trace != nullptr; }
    void close();
    void flush();
    void dump(uint64_t time) {
        if (m_trace != nullptr) m_library->dump(m_trace, time);
    }
    void dump(double time) { dump(static_cast<uint64_t>(time)); }
    void dump(uint32_t time) { dump(static_cast<uint64_t>(time)); }
    void dump(int time) { dump(static_cast<uint64_t>(time)); }
    /// Before open(): keeps only this scope, down so many levels, and those of other such calls. 0 keeps all again.
    void dumpvars(int levels, const std::string& scope);
    /// Such as "1ns": what the times of dump() count.
    void set_time_resolution(const std::string& unit);
    void set_time_unit(const std::string& /*unit*/) {}
    VerilatedTraceBaseC* spTrace() { return this; }

protected:
    explicit VerilatedTraceBaseC(bool is_fst) : m_is_fst(is_fst) {}

private:
    friend class VerilatedModel;
    static constexpr int no_resolution = 99;

    bool m_is_fst;
    int m_resolution = no_resolution;
    std::vector<VerilatedModel*> m_models;
    std::vector<std::string> m_scopes;
    std::vector<int> m_levels;
    const ReplayLibrary* m_library = nullptr;
    ReplayTrace* m_trace = nullptr;
};

#endif
