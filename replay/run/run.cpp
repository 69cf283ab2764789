#include "replay/run/run.hpp"

#include "models/load.hpp"
#include "replay/run/assignments.hpp"
#include "replay/run/injections.hpp"
#include "replay/run/written_files.hpp"
#include "support/error.hpp"

namespace replay {

Init init_named(std::string_view name, std::string_view option) {
    const auto* found = std::ranges::find(init_names, name);
    if (found == init_names.end()) throw Error("{} takes zero, ones or random, not '{}'", option, name);
    return static_cast<Init>(found - init_names.begin());
}

Run::Run(File file, std::shared_ptr<const Model> model)
    : file_(std::move(file)),
      model_(model ? std::move(model) : load_model(file_.setup().model_kind, file_.stored_model())),
      live_(model_->inputs().rings.size()) {
    take_inputs();
}

Run::Run(File file, const Salvage& salvage)
    : file_(std::move(file), salvage), model_(load_model(file_.setup().model_kind, file_.stored_model())),
      live_(model_->inputs().rings.size()) {
    take_inputs();
    try {
        image_bytes();
    } catch (const Damage&) {
        image_bytes_ = layout().image_bytes();
    }
}

void Run::take_inputs() {
    for (const Injection& injection : file_.inputs().injections) {
        if (!fits(injection, layout())) file_.report_damage("it flips a bit that its design lacks");
    }
    for (const Assignment& assignment : file_.reach_of_assignments()) {
        if (!fits(assignment, layout())) file_.report_damage("it sets bits that its design lacks");
    }
    for (const LiveEntry& live : file_.inputs().live) {
        if (live.ring >= live_.size()) file_.report_damage("it has input for a ring that its design lacks");
        live_[live.ring].push_back(live);
    }
}

Init Run::init() const { return init_named(file_.setup().init, "the --init of " + name()); }

void Run::require_instance(std::uint64_t instance) const {
    if (instance >= first_instance() && instance - first_instance() < instances()) return;
    if (instances() == 1) throw Error("{} has no instance {}, only instance {}", name(), instance, first_instance());
    throw Error("{} has no instance {}, only instances {} to {}", name(), instance, first_instance(),
                first_instance() + instances() - 1);
}

void Run::require_cycle(Cycle cycle) const {
    if (cycle < file_.first_cycle() || (cycle > file_.last_cycle() && !has_ended()))
        throw Error("cycle {} is outside {}, which holds cycles {} to {}", cycle.value, name(),
                    file_.first_cycle().value, file_.last_cycle().value);
}

Images Run::images(const Checkpoint& checkpoint, std::uint64_t first, std::uint32_t count) const {
    return file_.images(model_->layout(), checkpoint, static_cast<std::uint32_t>(first - first_instance()), count);
}

Images Run::initial_images(std::string_view backend, Init init, std::uint64_t first, std::uint32_t count) const {
    std::optional<FileContents> files;
    const FetchFile fetch = [&](const std::string& name, const std::string&) -> std::optional<std::string_view> {
        if (!files) files = logged_files(*this);
        return (*files)[name];
    };
    return model_->images().initial_reading({fetch, live_}, backend, file_.setup().seed, init, first, count);
}

std::uint64_t Run::received_entries() const {
    std::uint64_t count = 0;
    for (std::size_t ring = 0; ring < model_->inputs().received_rings(); ++ring)
        count += model_->inputs().host.is_stream(ring) ? 0 : live_[ring].size();
    return count;
}

std::size_t Run::image_bytes() const {
    if (image_bytes_ == 0) image_bytes_ = file_.image_size(layout()).bytes;
    return image_bytes_;
}

std::size_t Run::state_bytes() const {
    return layout().image_bytes() +
           file_.sparse_pages(layout(), file_.last_checkpoint()) * page_words * sizeof(Word) / instances();
}

OwnedImage Run::leaving(ConstImage image) const {
    OwnedImage copy(image);
    player().leave(copy);
    return copy;
}

const Probe& Run::probe() const {
    const Probe* probe = model_->probe();
    if (probe == nullptr) throw Error("the model in {} has no signals to read", name());
    return *probe;
}

} // namespace replay
