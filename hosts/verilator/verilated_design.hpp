#pragma once

#include "hosts/dpi/dpi_code.hpp"
#include "hosts/harness/exposed_signals.hpp"
#include "hosts/harness/harness_trace.hpp"
#include "hosts/verilator/printer.hpp"

namespace replay::verilator {

/// What stands behind one model of a harness. Its run starts with the first evaluation, when the plusargs are known
/// and a harness that forks has done so.
class VerilatedDesign {
public:
    VerilatedDesign(const ReplayDesign& design, const ReplayHarness& harness);
    ~VerilatedDesign();
    VerilatedDesign(const VerilatedDesign&) = delete;
    VerilatedDesign& operator=(const VerilatedDesign&) = delete;

    /// Does the work, and then tells the harness what has come of it, an error included.
    template <typename Work>
    void serve(const Work& work) {
        try {
            if (!work()) return;
        } catch (const std::exception& error) {
            fail(error.what());
        }
        report();
    }

    /// Returns whether there may be anything to report.
    bool eval(std::uint64_t time) { return is_plain_ ? run_->eval(time) : eval_with_care(time); }
    void run_final_blocks();
    void run_alone();
    std::optional<std::uint64_t> next_time() const { return run_ ? run_->next_time() : std::nullopt; }
    ExposedSignals& exposed();

    const ReplayDesign& design() const { return design_; }
    const Word* inputs() const { return static_cast<const Word*>(harness_.inputs); }
    /// It may lack the plusargs.
    const Model& model();
    /// Null before the first evaluation.
    HarnessRun* run() { return run_ ? &*run_ : nullptr; }
    /// As the model or the process ends.
    void close();

private:
    class NoCode final : public HostCode {
        void answer(Exchange& /*exchange*/) override {}
    };

    PlacedDesign& placed();
    NewRun new_run();
    HostCode& code() { return dpi_ ? static_cast<HostCode&>(*dpi_) : no_code_; }
    bool eval_with_care(std::uint64_t time, std::string_view pin = {});
    void turn(std::string_view pin);
    void start(std::uint64_t time);
    void fail(const char* text);
    void report();
    void suggest_wave(Cycle end) const;

    bool is_plain_ = false; ///< Whether the run has started, and has no more to it than its ports.
    std::optional<HarnessRun> run_;
    const ReplayDesign& design_;
    ReplayHarness harness_;
    Printer printer_{design_, harness_};
    std::shared_ptr<PlacedDesign> placed_;
    std::shared_ptr<const Model> model_;
    std::unique_ptr<dpi::DpiCode> dpi_;
    NoCode no_code_;
    std::optional<ExposedSignals> exposed_;
    std::filesystem::path file_;
    bool is_starting_ = false;
    bool has_failed_ = false;
    bool has_told_ending_ = false;
};

} // namespace replay::verilator
