// The interface of libreplay-verilator.so.
#include "hosts/verilator/verilate.hpp"
#include "hosts/verilator/waveform.hpp"

#include <sys/syscall.h>
#include <unistd.h>

namespace replay::verilator {
namespace {

VerilatedDesign& design_of(ReplayModel* model) { return *reinterpret_cast<VerilatedDesign*>(model); }
Waveform& waveform_of(ReplayTrace* trace) { return *reinterpret_cast<Waveform*>(trace); }

/// For work after which there may always be something to report.
void serve(ReplayModel* model, const std::function<void(VerilatedDesign&)>& work) {
    design_of(model).serve([&] { return work(design_of(model)), true; });
}

ReplayModel* create(const ReplayDesign* design, const ReplayHarness* harness) {
    std::string failure;
    try {
        return reinterpret_cast<ReplayModel*>(new VerilatedDesign(*design, *harness));
    } catch (const std::exception& error) {
        failure = error.what();
    }
    harness->report(harness->model, REPLAY_FATAL, "", 0, failure.c_str());
    return nullptr;
}

void destroy(ReplayModel* model) {
    Waveform::forget(design_of(model));
    // The handler of a signal may delete a model in the middle of an evaluation, on its way to exit().
    if (const HarnessRun* run = design_of(model).run(); run == nullptr || !run->is_evaluating())
        delete &design_of(model);
}

void eval(ReplayModel* model, std::uint64_t time) {
    design_of(model).serve([&] { return design_of(model).eval(time); });
}

void final(ReplayModel* model) {
    if (const HarnessRun* run = design_of(model).run(); run == nullptr || run->is_evaluating()) return;
    serve(model, &VerilatedDesign::run_final_blocks);
}

ReplaySignal* expose(ReplayModel* model, const char* name, std::size_t size, int may_cool) {
    ReplaySignal* signal = nullptr;
    design_of(model).serve([&] { return signal = &design_of(model).exposed().add(name, size, may_cool != 0), false; });
    return signal;
}

void touch(ReplayModel* model, ReplaySignal* signal) {
    design_of(model).serve([&] { return design_of(model).exposed().touch(*signal), false; });
}

ReplayTrace* open_trace(const char* path, int is_fst, int precision) {
    try {
        return reinterpret_cast<ReplayTrace*>(new Waveform(path, is_fst != 0, precision));
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%%Warning: %s\n", error.what());
        return nullptr;
    }
}

void add_to_trace(ReplayTrace* trace, ReplayModel* model, const char* name, const char* const* scopes,
                  const int* levels) {
    serve(model, [&](VerilatedDesign& design) { waveform_of(trace).add(design, name, scopes, levels); });
}

constexpr ReplayLibrary library{
    .main = verilate,
    .create = create,
    .destroy = destroy,
    .eval = eval,
    .final = final,
    .next_time = [](ReplayModel* model) { return design_of(model).next_time().value_or(UINT64_MAX); },
    .run_alone = [](ReplayModel* model) { serve(model, &VerilatedDesign::run_alone); },
    .expose = expose,
    .touch = touch,
    .open_trace = open_trace,
    .add_to_trace = add_to_trace,
    .dump = [](ReplayTrace* trace, std::uint64_t time) { waveform_of(trace).dump(time); },
    .flush_trace = [](ReplayTrace* trace) { waveform_of(trace).flush(); },
    .close_trace = [](ReplayTrace* trace) { delete &waveform_of(trace); }};

} // namespace
} // namespace replay::verilator

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming)
extern "C" {

const ReplayLibrary* REPLAY_VERILATOR_ENTRY() { return &replay::verilator::library; }

// The linker sends this library's own calls to the next two. Its static objects, and those of the first thread, are
// thus never destroyed: a harness uses its models until the process is gone, and a thread may still be tuning code.

int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*library*/) { return 0; }

int __real___cxa_thread_atexit(void (*destroy)(void*), void* object, void* library);
int __wrap___cxa_thread_atexit(void (*destroy)(void*), void* object, void* library) {
    return syscall(SYS_gettid) == getpid() ? 0 : __real___cxa_thread_atexit(destroy, object, library);
}
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming)
