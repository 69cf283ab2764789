#include "replay/bisect/pairing.hpp"
#include "support/error.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/source.hpp"
#include "tools/reports/difference_text.hpp"
#include "tools/reports/json_reports.hpp"

#include <future>

namespace replay {
namespace {

std::string mismatch_text(const Run& run, const Mismatch& mismatch, bool poisons) {
    std::string text = std::format("mismatch: from cycle {} to {}, instance {} of the recording (a) differs from its "
                                   "re-execution on {} (b)\n",
                                   mismatch.from.value, mismatch.to.value, mismatch.instance, mismatch.backend);
    const Pairing pairing(run, run, {});
    text += difference_table(pairing.state_differences(mismatch.recorded, mismatch.computed));
    if (pairing.history_differs(mismatch.recorded, mismatch.computed)) text += "  outputs or rings differ\n";
    if (mismatch.recorded == mismatch.computed) text += "  the stored ring entries differ\n";
    return text + std::format("to find the cycle: replay bisect {}{} --backend {}{}\n", shell_word(run.name()),
                              model_words(run.model()), mismatch.backend, poisons ? " --poison" : "");
}

/// Checks the file's records while the backend starts, which for a GPU takes a second. Damage then ends the work at its
/// first report of progress.
class RecordCheck : public Observer {
public:
    /// Of several shards, only the first reads the whole file.
    RecordCheck(const RunReader& file, Shard shard)
        : checked_(std::async(std::launch::async, [&file, shard] {
              if (shard.index == 0) file.check_records();
              file.checkpoints();
          })) {}

    void wait() const { checked_.get(); }

    void chose_backend(const std::string& backend) override { console().chose_backend(backend); }
    void progress(std::string_view task, double done, double total) override {
        wait();
        console().progress(task, done, total);
    }

private:
    std::shared_future<void> checked_;
};

Verification check_and_verify(const Run& run, const Arguments& arguments) {
    const Shard shard = shard_of(arguments).value_or(Shard());
    RecordCheck check(run.file(), shard);
    Verification result;
    try {
        if (const std::string tail = run.file().torn_tail(); !tail.empty())
            throw Error("{}; `replay resume` drops the tail and goes on from there", tail);
        result = verify(run, {.backend = backend_of(arguments), .shard = shard}, check);
    } catch (const Error&) {
        check.wait(); // Damage comes first, and this names the first bad record and the cycles that need it.
        throw;
    }
    check.wait();
    return result;
}

Exit verify_run(const Arguments& arguments) {
    Run run(arguments.text("RUN"));
    GivenModels(arguments).attach_to(run, GivenModels::Need::to_repeat);
    if (arguments.has("--poison")) run.use_model(kernels_for(run.model(), "--poison").poisoning());
    const Verification result = check_and_verify(run, arguments);
    if (arguments.has("--json")) {
        console().print(verify_json(result));
    } else if (result.mismatch) {
        console().print(mismatch_text(run, *result.mismatch, arguments.has("--poison")));
    } else {
        console().print(std::format("verified: cycles {} to {} of {}, in {}\n", result.from.value, result.to.value,
                                    counted(run.instances(), "instance"), counted(result.intervals, "interval")));
    }
    return result.mismatch ? Exit::found : Exit::success;
}

} // namespace

Command verify_command() {
    return {.name = "verify",
            .summary = "Check a run file's bytes, and that re-executing every interval gives what it holds",
            .examples = "  replay verify run.ckpt --backend cuda\n"
                        "  replay verify run.ckpt --shard 2/16",
            .options = {run_file_option(), backend_option(), shard_option("intervals"), model_option(), poison_option(),
                        json_option()},
            .run = verify_run};
}

} // namespace replay
