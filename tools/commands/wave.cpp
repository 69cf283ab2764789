#include "replay/waveform/waveform.hpp"
#include "support/error.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/interrupts.hpp"

namespace replay {
namespace {

Exit wave(const Arguments& arguments) {
    const std::string output = arguments.text("-o");
    const Run run(arguments.text("RUN"));
    warn_of_torn_tail(run.file());
    if (run.model().sampling() == nullptr)
        throw Error("{} is of a model with its own kernels, which has no waveforms; `replay show -o` exports a region "
                    "at any cycle",
                    run.name());

    const Cycle from = given_cycle(arguments, "--from", run.model(), Round::down).value_or(run.file().first_cycle());
    const Cycle to = given_cycle(arguments, "--to", run.model(), Round::up).value_or(run.file().last_cycle());
    const WaveformRequest request{.from = from,
                                  .to = to,
                                  .instance = arguments.number("--instance").value_or(run.first_instance()),
                                  .signals = selection_of(arguments, run.probe(), deepest_drawn_memory),
                                  .backend = backend_of(arguments),
                                  .force = arguments.has("--force")};
    Interruptible observer("no waveform was written");
    write_waveform(run, request, output, observer);
    console().note(std::format("wrote {}: {}, cycles {} to {}", output, counted(request.signals.size(), "signal"),
                               request.from.value, request.to.value));
    return Exit::success;
}

} // namespace

Command wave_command() {
    return {.name = "wave",
            .summary = "Write a waveform of any window of a run, as VCD or FST",
            .examples = "  replay wave run.ckpt --from 999000 --to 1000000 -o out.fst 'cpu.*'",
            .options =
                {run_file_option(),
                 names_option(),
                 {.name = "--from", .value = "A", .help = "The first cycle or time; by default the run's"},
                 {.name = "--to", .value = "B", .help = "The cycle or time to stop at; by default the run's last"},
                 {.name = "-o,--output", .value = "FILE", .help = "A name that ends in .vcd or .fst", .required = true},
                 {.name = "--force", .help = "Replace that waveform even if another program wrote it"},
                 instance_option(),
                 backend_option()},
            .run = wave};
}

} // namespace replay
