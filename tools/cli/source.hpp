#pragma once

#include "models/kernel/kernel_model.hpp"
#include "replay/replay.hpp"
#include "replay/run/run.hpp"
#include "tools/cli/command.hpp"

namespace replay {

struct HostSetup;
struct VpiHierarchy;

/// SOURCE and the flags that go with HDL files, followed by `others`.
std::vector<Option> with_source_options(const std::vector<Option>& others);

/// Whether any of those was given that describes a design,
bool names_a_source(const Arguments& arguments);
/// and whether a plusarg, a load or a table was.
bool changes_start(const Arguments& arguments);

/// Those that were given, as a shell must get them, each after a space.
std::string source_words(const Arguments& arguments);

/// Compiles or loads what those name. Throws Error if that reads a file that -o or --report would replace. The design
/// inherits from `earlier` what is not given, and is that run's own if no source is.
Design load_design(const Arguments& given, const Run* earlier = nullptr, const Design::OnRead& on_read = {});
/// The same for a run that no testbench drives, so it warns of the inputs that a source leaves free.
std::shared_ptr<const Model> load_source(const Arguments& arguments, const Run* earlier = nullptr,
                                         const Design::OnRead& on_read = {});
/// Only of HDL files, for a testbench that drives them.
std::shared_ptr<const Model> load_for_host(const Arguments& given, const HostSetup& host,
                                           std::shared_ptr<VpiHierarchy> hierarchy, Observer& observer);

Option allow_option();
Option model_option();
Option poison_option();

/// The models that --model names. A run file never holds their kernels' source.
class GivenModels {
public:
    /// Throws Error if one reads a file that -o or --report would replace.
    explicit GivenModels(const Arguments& arguments);

    /// One that was given for another purpose, and will do if it fits.
    void offer(std::shared_ptr<const Model> model);

    enum class Need : std::uint8_t {
        perhaps,   ///< The command may get by with what the file holds.
        to_repeat, ///< It re-executes the run, with the flags that were recorded.
        to_append, ///< It goes on with the run, so the model must have those flags too.
    };
    /// Gives the run the one whose source it was recorded with. Throws Error if it needs one and none is.
    void attach_to(Run& run, Need need) const;

private:
    std::vector<std::shared_ptr<const Model>> given_;
    std::shared_ptr<const Model> offered_;
};

/// Throws Error unless the model has its own kernels and so takes that flag.
const UserKernels& kernels_for(const Model& model, std::string_view flag);

/// " --model FILE" for a command that is suggested, or nothing for a design.
std::string model_words(const Model& model);

} // namespace replay
