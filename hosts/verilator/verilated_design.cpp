#include "hosts/verilator/verilated_design.hpp"

#include "design/file/design_file.hpp"
#include "hosts/harness/recordings.hpp"
#include "hosts/verilator/process_exit.hpp"
#include "models/rtl/design_model.hpp"
#include "support/text/printable.hpp"

namespace replay::verilator {

VerilatedDesign::VerilatedDesign(const ReplayDesign& design, const ReplayHarness& harness)
    : design_(design), harness_(harness) {
    if (std::getenv("REPLAY_RECORD") != nullptr) recordings::catch_signals();
    printer_.on_other_entry = [this] {
        if (run_) run_->hurry();
    };
    if (design.imports != nullptr) {
        const auto find = [&design](const DpiRoutine& routine) {
            const ReplayImport* import = design.imports;
            while (import->name != routine.name) ++import;
            return import->function;
        };
        const auto request = [this] {
            turn(request_pin);
            report();
        };
        const bool has_harness = placed().netlist.boundary->setup.driver == HostDriver::harness;
        dpi_ = std::make_unique<dpi::DpiCode>(
            placed().netlist,
            dpi::DpiCode::Options{find, has_harness ? "TOP." : "", has_harness ? request : std::function<void()>()});
    }
    at_exit(this, [this] { close(); });
}

VerilatedDesign::~VerilatedDesign() {
    not_at_exit(this);
    close();
    exposed_.reset();
    run_.reset();
}

PlacedDesign& VerilatedDesign::placed() {
    if (!placed_) placed_ = std::make_shared<PlacedDesign>(decode_design({design_.bytes, design_.size}));
    return *placed_;
}

const Model& VerilatedDesign::model() {
    if (model_) return *model_;
    // The user has built this program from these sources.
    FileAccess access;
    access.trust();
    placed();
    return *(model_ = make_design_model(placed_, std::move(access)));
}

ExposedSignals& VerilatedDesign::exposed() {
    if (exposed_) return *exposed_;
    is_plain_ = false;
    exposed_.emplace(placed(), printer_);
    if (run_) exposed_->refill(*run_);
    return *exposed_;
}

NewRun VerilatedDesign::new_run() {
    ReplayStart start{};
    harness_.start(harness_.model, &start);
    for (const char* const* word = start.arguments; *word != nullptr; ++word)
        if (**word == '+') placed().netlist.invocation.plusargs.emplace_back(*word + 1);
    const Init init = design_.starts_at_zero != 0 || start.reset == 0 ? Init::zero
                      : start.reset == 1                              ? Init::ones
                                                                      : Init::random;
    // As a harness replaces its waveform. No other kind of file ever is.
    return {.file = file_ = recordings::next_file(), .replace = true, .seed = start.seed, .init = init};
}

void VerilatedDesign::start(std::uint64_t time) {
    if (std::exchange(is_starting_, true)) throw Error("a model is evaluated from within its own evaluation");
    NewRun run = new_run();
    model();
    if (exposed_)
        for (const Assignment& write : exposed_->take_writes()) run.assignments.push_back(write);
    run_.emplace(model_, std::move(run), printer_, code(),
                 HarnessRun::Blocks{static_cast<Word*>(harness_.inputs), static_cast<Word*>(harness_.outputs)}, time);
    if (!file_.empty()) recordings::add(*run_, file_);
    is_plain_ = !exposed_;
}

bool VerilatedDesign::eval_with_care(std::uint64_t time, std::string_view pin) {
    if (has_failed_) return false;
    bool is_eventful = true;
    const bool is_first = !run_;
    if (is_first) start(time);
    if (exposed_ && !is_first)
        for (Assignment& write : exposed_->take_writes()) run_->assign(std::move(write));
    if (!pin.empty())
        run_->turn(pin, time);
    else if (!is_first)
        is_eventful = run_->eval(time);
    if (exposed_) exposed_->refill(*run_);
    return is_eventful;
}

void VerilatedDesign::turn(std::string_view pin) { eval_with_care(harness_.time(harness_.model), pin); }

void VerilatedDesign::run_final_blocks() {
    turn(final_pin);
    if (printer_.has_seen_finish()) turn(end_pin);
}

void VerilatedDesign::run_alone() {
    const NewRun run = new_run();
    const recordings::OwnRecording patience;
    const RunSummary summary =
        record(model(), run, {.stop = never, .writes_files = true, .host_code = dpi_.get()}, printer_);
    if (recordings::caught_signal() != 0) {
        std::fflush(stdout);
        recordings::give_in();
    }
    for (const std::string* failure : {&summary.engine_failure, &summary.file_failure})
        if (!failure->empty()) throw Error("{}", *failure);
    for (const EndGroup& group : summary.endings) {
        if (exit_is_under_way()) break;
        printer_.add_ending(group.status, group.report);
        if (group.status != Status::finished) suggest_wave(group.reached());
    }
}

void VerilatedDesign::suggest_wave(Cycle end) const {
    constexpr std::uint64_t lead_in = 200;
    if (file_.empty()) return;
    std::fflush(stdout);
    std::fputs(std::format("to see the cycles before the failure: replay wave {} --from {} --to {} -o failure.vcd\n",
                           shell_word(file_), end.value - std::min(end.value, lead_in), end.value)
                   .c_str(),
               stderr);
}

void VerilatedDesign::fail(const char* text) {
    has_failed_ = true;
    is_plain_ = false;
    printer_.add_failure(text);
}

void VerilatedDesign::report() {
    go_on_with_exit();
    if (run_ && run_->has_ended() && !std::exchange(has_told_ending_, true)) {
        const Status status = status_of(run_->words());
        recordings::finish(*run_);
        printer_.add_ending(status, model_->outputs().explain_end(run_->words()));
        if (status != Status::finished) suggest_wave(cycle_of(run_->words()));
    }
    printer_.report();
}

void VerilatedDesign::close() {
    if (!run_) return;
    try {
        // The recording then shows an instance that has finished.
        if (printer_.has_seen_finish() && !run_->is_evaluating()) turn(end_pin);
    } catch (const std::exception& error) {
        printer_.warn(error.what());
    }
    recordings::finish(*run_);
}

} // namespace replay::verilator
