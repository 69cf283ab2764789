// Times the steps of a checkpoint, which are too short to be told apart in a whole command, and prints JSON.
// Usage: checkpoint_timer DESIGN BACKEND INSTANCES FILE CYCLES STEP SAVES
//
// It records cycle 0, then CYCLES, then SAVES more checkpoints STEP cycles apart. A new engine restores the last of
// them and records one more, so the file shows whether all that was right.
#include "models/load.hpp"
#include "replay/run/run.hpp"
#include "runtime/batches.hpp"
#include "runtime/drivers/cuda/cuda_driver.hpp"
#include "state/write/background_writer.hpp"
#include "support/files.hpp"
#include "support/parallel.hpp"

#include <format>
#include <iostream>
#include <map>

namespace replay {
namespace {

namespace fs = std::filesystem;

double seconds(const std::function<void()>& action) {
    const auto start = std::chrono::steady_clock::now();
    action();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Lists of measurements, by name.
class Results {
public:
    template <typename Number>
    void add(const std::string& name, Number value) {
        lists_[name] += std::format("{}{}", lists_[name].empty() ? "" : ", ", value);
    }

    std::string json() const {
        std::string text;
        for (const auto& [name, list] : lists_)
            text += std::format("{}\"{}\": [{}]", text.empty() ? "" : ", ", name, list);
        return "{" + text + "}";
    }

private:
    std::map<std::string, std::string> lists_;
};

/// Counts the bytes of the pages that an engine hands over.
struct CountedSnapshot final : Snapshot {
    CountedSnapshot(std::unique_ptr<Snapshot> inner, std::size_t& count) : inner(std::move(inner)), count(count) {}

    std::size_t bytes() const override { return inner->bytes(); }
    void read(const std::function<void(const PageRun&)>& visit) override {
        inner->read([&](const PageRun& run) {
            count += run.words.size_bytes();
            visit(run);
        });
    }

    std::unique_ptr<Snapshot> inner;
    std::size_t& count;
};

class Timer {
public:
    explicit Timer(std::span<char*> arguments)
        : model_(load_model("design", read_file(arguments[1]))),
          options_{.backend = arguments[2], .lanes = static_cast<std::uint32_t>(std::stoul(arguments[3]))},
          path_(arguments[4]), cycles_(std::stoul(arguments[5])), step_(std::stoul(arguments[6])),
          saves_(std::stoul(arguments[7])), engine_(model_->executor().make_engine(options_)) {}

    std::string measure() {
        results_.add("state_bytes", model_->layout()->words() * sizeof(Word) * options_.lanes);
        start();
        advance(cycles_);
        // A machine's speed drifts, so the compressor is measured on both sides.
        const bool with_ceilings = options_.backend == "cuda";
        if (with_ceilings) measure_compressor();
        const std::size_t stored = save("full_");
        if (with_ceilings) {
            measure_link();
            measure_disk(measure_compressor(), stored);
        }
        for (std::size_t i = 0; i < saves_; ++i) {
            results_.add("batch", seconds([&] { advance(step_); }));
            save("");
        }
        for (std::size_t i = 0; i < saves_; ++i) save_beside_batch();
        save("last_");
        restore();
        return results_.json();
    }

private:
    void start() {
        const RunSetup setup{.model_kind = model_->kind(), .init = "zero", .instances = options_.lanes};
        writer_.emplace(
            std::make_unique<RunWriter>(File::create(path_, true), setup, model_->stored_form(), model_->layout()));
        writer_->add(Stretch{.interval = step_, .backend = options_.backend});
        engine_->load_all([&](std::uint32_t first, std::uint32_t count) {
            return model_->images().initial(0, Init::zero, first, count);
        });
        save("first_");
    }

    void advance(std::size_t cycles) {
        now_ = now_ + cycles;
        engine_->set_stop(now_);
        writer_->add(Batches(*engine_, static_cast<std::uint32_t>(cycles)).finish());
    }

    void snapshot() {
        engine_->snapshot([&](std::unique_ptr<Snapshot> part) {
            writer_->add(std::make_unique<CountedSnapshot>(std::move(part), changed_));
        });
    }

    /// Returns what the file grew by.
    std::size_t save(const std::string& prefix) {
        const std::size_t before = now_ == Cycle{} ? 0 : fs::file_size(path_);
        changed_ = 0;
        const double stall = seconds([&] { snapshot(); });
        results_.add(prefix + "stall", stall);
        results_.add(prefix + "save", stall + seconds([&] { writer_->commit(); }));
        results_.add(prefix + "changed_bytes", changed_);
        results_.add(prefix + "bytes", fs::file_size(path_) - before);
        return fs::file_size(path_) - before;
    }

    void save_beside_batch() {
        advance(step_);
        results_.add("save_and_batch", seconds([&] {
                         snapshot();
                         advance(step_);
                     }));
        writer_->commit();
    }

    void restore() {
        writer_.reset();
        engine_.reset();
        engine_ = model_->executor().make_engine(options_);
        for (int i = 0; i < 3; ++i) {
            results_.add("restore", seconds([&] {
                             const Run run(File::open_to_read(path_), model_);
                             engine_->load_all([&](std::uint32_t first, std::uint32_t count) {
                                 return run.images(run.file().last_checkpoint(), first, count);
                             });
                         }));
        }
        File file = File::open_to_write(path_);
        const RunReader reader(file.duplicate());
        writer_.emplace(std::make_unique<RunWriter>(std::move(file), reader, model_->layout()));
        advance(step_);
        save("resumed_");
    }

    void measure_link() {
        constexpr std::size_t bytes = std::size_t{128} << 20;
        const std::shared_ptr<GpuDriver> driver = open_cuda();
        const GpuDriver::Handle device = driver->allocate(bytes);
        const GpuDriver::Handle host = driver->allocate_pinned(bytes);
        for (int i = 0; i < 3; ++i) {
            results_.add("link_rate", bytes / seconds([&] {
                                          driver->download(host.get(), device.get(), bytes);
                                          driver->synchronize();
                                      }));
        }
    }

    /// On all cores, over as many bytes as the state has, drawn from a sample of it. Returns some of what it made.
    std::string measure_compressor() {
        constexpr std::size_t frame = std::size_t{256} << 10;
        const Images sample = engine_->capture({}, images_within(*model_->layout(), 256 << 20, options_.lanes));
        const std::string_view bytes(reinterpret_cast<const char*>(sample.words().data()), sample.words().size_bytes());
        std::vector<std::string> bodies((bytes.size() - 1) / frame + 1);
        const std::size_t passes = options_.lanes / sample.size();
        const double taken = seconds([&] {
            parallel_for(passes * bodies.size(), usable_cores(), [&](std::size_t at, unsigned) {
                PackedBody packed = pack(bytes.substr(at % bodies.size() * frame, frame));
                if (at < bodies.size()) bodies[at] = std::move(packed.body);
            });
        });
        results_.add("compressor_rate", static_cast<double>(passes * bytes.size()) / taken);
        std::string block;
        for (std::size_t at = 0; block.size() < std::size_t{8} << 20; ++at) block += bodies[at % bodies.size()];
        return block;
    }

    /// Writes as many bytes as the full checkpoint did, beside it, with the disk at work from the first block on.
    void measure_disk(std::string_view block, std::size_t bytes) {
        File file = File::create(path_.string() + ".disk", true);
        std::size_t written = 0;
        const double taken = seconds([&] {
            for (; written < bytes; written += block.size()) {
                file.write(written, block);
                file.start_sync(written, block.size());
            }
            file.sync();
        });
        results_.add("disk_rate", static_cast<double>(written) / taken);
    }

    std::shared_ptr<const Model> model_;
    EngineOptions options_;
    fs::path path_;
    std::size_t cycles_;
    std::size_t step_;
    std::size_t saves_;
    std::unique_ptr<Engine> engine_;
    std::size_t changed_ = 0;
    std::optional<BackgroundWriter> writer_;
    Cycle now_;
    Results results_;
};

} // namespace
} // namespace replay

int main(int count, char** arguments) try {
    if (count != 8)
        throw std::invalid_argument("usage: checkpoint_timer DESIGN BACKEND INSTANCES FILE CYCLES STEP SAVES");
    std::cout << replay::Timer({arguments, 8}).measure() << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
