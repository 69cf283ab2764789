#pragma once

#include "replay/run/input_player.hpp"
#include "state/read/run_reader.hpp"

#include <atomic>

namespace replay {

/// The names of the values of Init, in order.
inline constexpr std::array<std::string_view, 3> init_names{"zero", "ones", "random"};

/// Throws Error, which names the option, for any other name.
Init init_named(std::string_view name, std::string_view option);

/// A recording and the model that re-executes it.
class Run {
public:
    /// With no model given, it loads the one in the file.
    explicit Run(File file, std::shared_ptr<const Model> model = nullptr);
    /// What is left of a damaged file.
    Run(File file, const Salvage& salvage);
    explicit Run(const std::filesystem::path& path) : Run(File::open_to_read(path)) {}

    const RunReader& file() const { return file_; }
    /// See RunReader::close().
    void close_file() { file_.close(); }
    const Model& model() const { return *model_; }
    const std::shared_ptr<const Model>& shared_model() const { return model_; }
    /// Puts a model of the same layout and rings in the place of the file's, which may lack what it takes to run.
    void use_model(std::shared_ptr<const Model> model) { model_ = std::move(model); }
    const Layout& layout() const { return *model_->layout(); }
    /// For messages: the file's path, unless it was given another name.
    std::string name() const { return name_.empty() ? file_.path().string() : name_; }
    void rename(std::string name) { name_ = std::move(name); }

    Init init() const;
    std::uint64_t first_instance() const { return file_.setup().first_instance; }
    std::uint32_t instances() const { return file_.setup().instances; }
    /// Throws Error unless the file holds the instance with this global number.
    void require_instance(std::uint64_t instance) const;
    /// Throws Error unless the run tells the state at this cycle. One that has ended tells it for ever.
    void require_cycle(Cycle cycle) const;
    bool has_ended() const { return file_.last_checkpoint().running == 0; }

    /// See RunReader::image_size().
    std::size_t image_bytes() const;
    /// What an average instance has in use at the last checkpoint, as if they shared nothing.
    std::size_t state_bytes() const;
    /// `first` is a global number.
    Images images(const Checkpoint& checkpoint, std::uint64_t first, std::uint32_t count) const;
    /// The same as they are made for cycle 0, from the files that the run has stored.
    Images initial_images(std::string_view backend, Init init, std::uint64_t first, std::uint32_t count) const;
    LiveInput live_input() const { return live_; }
    /// Those of its live entries that hold no file, and are no part of a stream.
    std::uint64_t received_entries() const;
    const Log<Assignment>& assignments() const { return file_.inputs().assignments; }
    /// Valid until use_model().
    InputPlayer player() const { return {*model_, file_.inputs()}; }
    /// A copy of an image with what was set at its cycle, as that cycle starts.
    OwnedImage leaving(ConstImage image) const;
    /// Throws Error if the model cannot read signals.
    const Probe& probe() const;

private:
    void take_inputs();

    RunReader file_;
    std::string name_;
    mutable std::atomic<std::size_t> image_bytes_ = 0; ///< Found on first use.
    std::shared_ptr<const Model> model_;
    std::vector<Log<LiveEntry>> live_;
};

} // namespace replay
