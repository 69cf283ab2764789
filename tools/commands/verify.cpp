#include "replay/bisect/pairing.hpp"
#include "support/error.hpp"
#include "tools/common.hpp"
#include "tools/console.hpp"
#include "tools/difference_text.hpp"
#include "tools/json_reports.hpp"

namespace replay {
namespace {

std::string mismatch_text(const Run& run, const Mismatch& mismatch) {
    std::string text = std::format("mismatch: from cycle {} to {}, instance {} of the recording (a) differs from its "
                                   "re-execution on {} (b)\n",
                                   mismatch.from.value, mismatch.to.value, mismatch.instance, mismatch.backend);
    const Pairing pairing(run, run, {});
    text += difference_table(pairing.state_differences(mismatch.recorded, mismatch.computed));
    if (pairing.history_differs(mismatch.recorded, mismatch.computed)) text += "  outputs or rings differ\n";
    if (mismatch.recorded == mismatch.computed) text += "  the stored ring entries differ\n";
    return text +
           std::format("to find the cycle: replay bisect {} --backend {}\n", shell_word(run.name()), mismatch.backend);
}

Exit verify_run(const Arguments& arguments) {
    const std::string backend = backend_of(arguments);
    const Run run(arguments.text("RUN"));
    run.file().check_records();
    if (const std::string tail = run.file().torn_tail(); !tail.empty())
        throw Error("{}; `replay resume` drops the tail and goes on from there", tail);

    const Verification result = verify(run, {.backend = backend}, console());
    if (arguments.has("--json")) {
        console().print(verify_json(result));
    } else if (result.mismatch) {
        console().print(mismatch_text(run, *result.mismatch));
    } else {
        console().print(std::format("verified: cycles {} to {} of {}, in {}\n", run.file().first_cycle().value,
                                    run.file().last_cycle().value, counted(run.instances(), "instance"),
                                    counted(result.intervals, "interval")));
    }
    return result.mismatch ? Exit::found : Exit::success;
}

} // namespace

Command verify_command() {
    return {.name = "verify",
            .summary = "Check a run file's bytes, and that re-executing every interval gives what it holds",
            .examples = "  replay verify run.ckpt --backend cuda",
            .options = {run_file_option(), backend_option(), json_option()},
            .run = verify_run};
}

} // namespace replay
