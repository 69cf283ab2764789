#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/simulation.hpp"
#include "tools/cli/source.hpp"

namespace replay {
namespace {

Exit resume_run(const Arguments& arguments) {
    check_simulation_options(arguments);
    const std::string path = arguments.text("RUN");
    File file = File::open_to_write(path);
    Run run(file.duplicate());
    run.file().require_droppable_tail();
    warn_of_torn_tail(run.file());
    for (const std::string& warning : run.model().warnings()) console().warn(warning);
    GivenModels(arguments).attach_to(run, GivenModels::Need::to_append);
    const HostedRun hosted{.model = run.model(),
                           .resumed = &run,
                           .file = path,
                           .first_cycle = run.file().first_cycle(),
                           .first_instance = run.first_instance(),
                           .instances = run.instances()};
    return host_simulation(arguments, hosted, [&](const RunOptions& options, RunHost& host) {
        return resume(run, std::move(file), options, host, [&] { run.close_file(); });
    });
}

} // namespace

Command resume_command() {
    return {.name = "resume",
            .summary = "Continue a run from its last checkpoint, appending to its file",
            .examples = "  replay resume run.ckpt\n"
                        "  replay resume run.ckpt --cycles 2e9 --backend cuda",
            .options =
                with_simulation_options({run_file_option(),
                                         model_option(),
                                         allow_option(),
                                         {.name = "--force", .help = "Replace another program's report or logs"}}),
            .run = resume_run};
}

} // namespace replay
