// Lanes lie on the device as images, end to end. Kernels work on a workbench's regions, which are aligned, guarded and
// swapped as the model says. A lane stays there until another needs the place, and its image is brought up to date when
// it is read. A GPU has one workbench, and the CPU has one for each core.
//
// Only one workbench at a time can have its regions at their fixed addresses. So on the CPU the others work aside,
// which gives the same results as long as no address gets into the state. A batch after which one has is thrown away,
// and from then on the lanes take turns at the fixed addresses.
#include "models/kernel/engine.hpp"

#include "models/kernel/kernel_model.hpp"
#include "models/kernel/workbench.hpp"
#include "runtime/cpu/snapshots.hpp"
#include "runtime/gpu/snapshots.hpp"
#include "runtime/paging/paged_engine.hpp"
#include "runtime/paging/room.hpp"
#include "state/image/arrays.hpp"
#include "support/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <ranges>
#include <sys/mman.h>
#include <utility>

namespace replay::kernel_model {
namespace {

using Handle = GpuDriver::Handle;

Word* words_of(const Handle& memory) { return static_cast<Word*>(memory.get()); }

void add_halves(std::span<Word> image, std::size_t offset, std::uint64_t value) {
    image[offset] += static_cast<Word>(value);
    image[offset + 1] += static_cast<Word>(value >> word_bits);
}

std::uint64_t working_bytes(const Outline& outline) {
    std::uint64_t words = 0;
    for (const Region& region : outline.regions) words += region.array.words();
    return words * sizeof(Word);
}

class KernelEngine final : public Engine {
public:
    KernelEngine(const Description& description, std::shared_ptr<const Layout> layout, const EngineOptions& options,
                 std::shared_ptr<GpuDriver> driver, unsigned workers)
        : Engine(std::move(layout), options.lanes), keep_entries_(options.keep_entries), stops_(lanes()),
          head_words_(this->layout()->state_offset()), heads_(lanes() * head_words_),
          // Arithmetic can hide an address from the search for them.
          keeps_addresses_(description.recipe->source.text.find("intptr_t") != std::string::npos) {
        const Outline& outline = description.outline;
        for (std::uint32_t region = 0; region < outline.regions.size(); ++region) {
            const Element* stored = this->layout()->find(outline.regions[region].array.name);
            if (stored == nullptr) continue;
            stable_.emplace_back(region, stored->offset);
            if (std::ranges::count(options.tracked, stored - this->layout()->elements().data()) > 0)
                tracked_.emplace_back(region, Digest::of(stored->name).low);
        }
        for (const Ring& ring : outline.rings) cycle_log_words_ += outline.regions[ring.region].array.words() + 2;
        log_words_ = std::max<std::size_t>(cycle_log_words_, options.ring_words != 0 ? options.ring_words : 1 << 18);

        workers_.reserve(workers);
        for (unsigned i = 0; i < workers; ++i) {
            const std::shared_ptr<GpuDriver> own = i == 0 ? driver : driver->another_queue();
            workers_.push_back({.bench = Workbench(description, own),
                                .log = own->allocate_pinned((log_words_ + 2) * sizeof(Word)),
                                .sums = own->allocate(2 * sizeof(Word))});
        }
        const std::size_t words = lanes() * this->layout()->words();
        if (!workers_[0].bench.is_host()) {
            images_ = driver->allocate(words * sizeof(Word));
            return;
        }
        const auto buffer = std::make_shared<WordBuffer>(words); // It may be spilled.
        images_ = Handle(buffer, buffer->begin());
    }

    EngineInfo info() const override { return workers_[0].bench.info(); }
    void set_stops(std::span<const Cycle> stops) override { stops_.assign(stops.begin(), stops.end()); }
    void feed(LiveInput /*live*/) override {}

    std::vector<Identity> identities() override {
        std::vector<Identity> all(lanes());
        for (std::uint32_t lane = 0; lane < lanes(); ++lane)
            std::copy_n(head(lane).begin(), all[0].size(), all[lane].begin());
        return all;
    }

    void snapshot(const TakeSnapshot& take) override {
        Workbench& bench = workers_[0].bench;
        const LaneMemory memory{.state = words_of(images_),
                                .layout = layout(),
                                .count = lanes(),
                                .lane_words = static_cast<std::uint32_t>(layout()->words())};
        if (!bench.is_host() && lanes() * layout()->words() <= most_words_hashed_on_host) return Engine::snapshot(take);
        for_each_worker([&](Worker& worker) { write_back(worker); });
        bench.wait();
        if (bench.is_host() && !on_host_) on_host_.emplace(memory);
        if (!bench.is_host() && !on_gpu_) on_gpu_.emplace(bench.driver(), memory);
        on_host_ ? on_host_->take(take) : on_gpu_->take(take);
    }

    void forget_snapshots() override {
        on_host_.reset();
        on_gpu_.reset();
    }

    /// take_up() fills these regions again. Their edges stay, as the bytes beside them are watched.
    void rest() override {
        constexpr std::uintptr_t page = 4096;
        for (Worker& worker : workers_) {
            Workbench& bench = worker.bench;
            if (!bench.is_host()) return;
            worker.lane.reset();
            worker.is_ahead = false;
            const Arena::Hold hold = bench.arena().keep_still();
            for (std::uint32_t region = 0; region < bench.outline().regions.size(); ++region) {
                const bool is_stable = std::ranges::count(stable_ | std::views::keys, region) > 0;
                if (!is_stable && !bench.outline().regions[region].scratch) continue;
                auto* const start = reinterpret_cast<char*>(bench.address(region));
                const std::size_t bytes = bench.words(region) * sizeof(Word);
                const std::size_t edge = -reinterpret_cast<std::uintptr_t>(start) % page;
                if (bytes > edge) madvise(start + edge, (bytes - edge) / page * page, MADV_DONTNEED);
            }
        }
    }

    BatchResult advance(std::uint32_t cycles, RingEntries& entries) override {
        std::vector<char> is_done(lanes());
        Worker& first = workers_[0];
        if (first.bench.is_host() && !keeps_addresses_ && (workers_.size() > 1 || Arena::is_busy())) {
            for_each_worker([&](Worker& worker) {
                worker.bench.arena().step_aside();
                for (std::uint32_t lane = &worker - workers_.data(); lane < lanes() && !keeps_addresses_;
                     lane += workers_.size())
                    is_done[lane] = static_cast<char>(advance_aside(worker, lane, cycles));
            });
        }
        if (std::ranges::count(is_done, 0) > 0) {
            const Arena::Hold hold = first.bench.arena().occupy();
            for (std::uint32_t lane = 0; lane < lanes(); ++lane) {
                if (is_done[lane] == 0 && is_due(lane, cycles)) advance_lane(first, lane, cycles, false);
            }
        }
        BatchResult result;
        for (Worker& worker : workers_) {
            for (std::size_t i = 0; i < worker.entries.size(); ++i) entries.append(worker.entries[i]);
            worker.entries.clear();
            result.cycles += std::exchange(worker.cycles, 0);
        }
        for (std::uint32_t lane = 0; lane < lanes(); ++lane) {
            if (status_of(head(lane)) != Status::running) continue;
            ++result.running;
            if (cycle_of(head(lane)) < stops_[lane]) result.slowest = std::min(result.slowest, cycle_of(head(lane)));
        }
        return result;
    }

private:
    struct Worker {
        Workbench bench;
        Handle log;  ///< Pinned. The two words after its end receive the sums.
        Handle sums; ///< Of the tracked regions.
        std::optional<std::uint32_t> lane;
        bool is_ahead = false; ///< Of that lane's image.
        RingEntries entries;
        std::uint64_t cycles = 0;
    };

    /// A ring's region in the log, after two words for its count.
    struct Logged {
        Cycle cycle;
        std::uint32_t ring;
        Word* words;
    };

    std::span<Word> head(std::uint32_t lane) { return std::span(heads_).subspan(lane * head_words_, head_words_); }
    Word* image(std::uint32_t lane) const { return words_of(images_) + lane * layout()->words(); }

    void for_each_worker(const std::function<void(Worker&)>& visit) {
        parallel_for(workers_.size(), usable_cores(), [&](std::size_t i, unsigned) { visit(workers_[i]); });
    }

    void write_back(Worker& worker) {
        if (!worker.is_ahead) return;
        Workbench& bench = worker.bench;
        const Arena::Hold hold = bench.arena().keep_still();
        bench.refuse_unfixed_addresses();
        worker.is_ahead = false;
        bench.upload(image(*worker.lane), head(*worker.lane));
        for (const auto& [region, offset] : stable_)
            bench.copy(image(*worker.lane) + offset, bench.address(region), bench.words(region));
    }

    void take_up(Worker& worker, std::uint32_t lane) {
        if (worker.lane == lane) return;
        write_back(worker);
        worker.lane = lane;
        Workbench& bench = worker.bench;
        bench.arrange(cycle_of(head(lane)));
        bench.clear_scratch();
        for (const auto& [region, offset] : stable_)
            bench.copy(bench.address(region), image(lane) + offset, bench.words(region));
        if (bench.arena().is_misplaced()) bench.refuse_unfixed_addresses();
    }

    bool is_due(std::uint32_t lane, std::uint32_t cycles) {
        return status_of(head(lane)) == Status::running && cycle_of(head(lane)) < stops_[lane] && cycles > 0;
    }

    /// Returns false, with the lane as it was, if it needs the fixed addresses.
    bool advance_aside(Worker& worker, std::uint32_t lane, std::uint32_t cycles) {
        if (!is_due(lane, cycles)) return true;
        write_back(worker);
        if (worker.bench.holds_addresses({image(lane), layout()->words()}, fixed_base) ||
            !advance_lane(worker, lane, cycles, true)) {
            keeps_addresses_ = true;
            worker.lane.reset();
            worker.is_ahead = false;
            return false;
        }
        write_back(worker);
        return true;
    }

    /// On the host, in the stable regions or in the rings' log.
    bool has_stored_address(Workbench& bench, std::span<const Word> log) const {
        const auto base = reinterpret_cast<std::uintptr_t>(bench.arena().base());
        return bench.holds_addresses(log, base) || std::ranges::any_of(stable_, [&](const auto& region) {
                   return bench.holds_addresses({bench.address(region.first), bench.words(region.first)}, base);
               });
    }

    /// Aside, it gives up if a kernel stores an address, and returns false.
    bool advance_lane(Worker& worker, std::uint32_t lane, std::uint32_t cycles, bool is_aside) {
        const std::span<Word> now = head(lane);
        Workbench::Moment moment = Workbench::Moment::of(now);
        take_up(worker, lane);
        worker.is_ahead = true;
        Workbench& bench = worker.bench;
        const Cycle stop = moment.cycle + std::min<std::uint64_t>(cycles, stops_[lane] - moment.cycle);
        std::vector<Logged> logged;
        std::span<Word> room(words_of(worker.log), log_words_);
        for (; moment.cycle < stop && room.size() >= cycle_log_words_; moment.cycle = moment.cycle + 1) {
            bench.run_cycle(moment);
            log_rings(bench, moment.cycle, room, logged);
            if (is_aside && !tracked_.empty() && has_stored_address(bench, {})) break;
            for (const auto& [region, key] : tracked_)
                bench.add_digest(words_of(worker.sums), region, key + moment.cycle.value * 0x9e3779b97f4a7c15);
        }
        const std::span sums(words_of(worker.log) + log_words_, 2);
        if (!tracked_.empty()) {
            bench.download(sums, words_of(worker.sums));
            bench.upload(words_of(worker.sums), std::array<Word, 2>{});
        }
        bench.wait();
        if (is_aside && has_stored_address(bench, {words_of(worker.log), room.data()})) return false;
        if (!tracked_.empty()) add_halves(now, image_word::outputs_digest, read64(sums, 0));
        for (const Logged& one : logged) take_entries(worker, now, one);
        worker.cycles += moment.cycle - cycle_of(now);
        write64(now, image_word::cycle, moment.cycle.value);
        return true;
    }

    static void log_rings(Workbench& bench, Cycle cycle, std::span<Word>& room, std::vector<Logged>& logged) {
        for (std::uint32_t ring = 0; ring < bench.outline().rings.size(); ++ring) {
            const Recipe::Logging& logging = bench.recipe().logging[ring];
            const std::uint32_t region = bench.outline().rings[ring].region;
            if (cycle.value % logging.every != 0) continue;
            logged.push_back({cycle, ring, room.data()});
            if (logging.count) bench.download(room.first(bench.words(*logging.count)), bench.address(*logging.count));
            bench.download(room.subspan(2, bench.words(region)), bench.address(region));
            room = room.subspan(2 + bench.words(region));
        }
    }

    void take_entries(Worker& worker, std::span<Word> head, const Logged& logged) const {
        const Outline& outline = worker.bench.outline();
        const Ring& ring = outline.rings[logged.ring];
        const Element& array = outline.regions[ring.region].array;
        std::uint64_t rows = 1;
        if (const std::optional<std::uint32_t> region = worker.bench.recipe().logging[logged.ring].count) {
            const Element& count = outline.regions[*region].array;
            rows = entry_bits({logged.words, 2}, count.width, 0);
            if (rows > array.shape[0])
                throw KernelFault("the ring {} cannot take {} entries in cycle {}, since {} has {} rows", ring.name,
                                  number_text(count.numeric, count.width, rows), logged.cycle.value, array.name,
                                  array.shape[0]);
        }
        // What enters the history: the cycle, the ring's count, and the payload.
        const std::size_t bytes = ring.fields.size() * array.width / 8;
        std::vector<Word> words(4 + words_for(8 * bytes));
        for (std::uint64_t row = 0; row < rows; ++row) {
            const std::uint64_t count = read64(head, image_word::ring_count(logged.ring));
            write64(words, 0, logged.cycle.value);
            write64(words, 2, count);
            std::memcpy(&words[4], reinterpret_cast<const char*>(logged.words + 2) + row * bytes, bytes);
            add_halves(head, image_word::ring_digest(logged.ring), Digest::of(as_bytes(std::span(words))).low);
            write64(head, image_word::ring_count(logged.ring), count + 1);
            if (keep_entries_)
                worker.entries.append({logged.cycle, instance_of(head), logged.ring, std::span(words).subspan(4)});
        }
    }

    void write_lanes(std::uint32_t first, std::span<const Word> images) override {
        const std::size_t count = images.size() / layout()->words();
        for (std::uint32_t i = 0; i < count; ++i)
            std::copy_n(&images[i * layout()->words()], head_words_, head(first + i).begin());
        for (Worker& worker : workers_) {
            if (!worker.lane || *worker.lane - first >= count) continue;
            worker.lane.reset();
            worker.is_ahead = false;
        }
        workers_[0].bench.upload(image(first), images);
    }

    void read_lanes(std::uint32_t first, std::span<Word> images) override {
        for (Worker& worker : workers_) write_back(worker);
        workers_[0].bench.download(images, image(first));
        workers_[0].bench.wait();
    }

    bool keep_entries_;
    std::vector<Cycle> stops_;
    std::size_t head_words_;
    std::vector<Word> heads_;           ///< Each lane's identity and history, which only the host changes.
    std::atomic<bool> keeps_addresses_; ///< Whether the lanes need the fixed addresses.
    std::vector<std::pair<std::uint32_t, std::size_t>> stable_;    ///< Regions, with their offsets in an image.
    std::vector<std::pair<std::uint32_t, std::uint64_t>> tracked_; ///< Regions, with the keys of their names.
    std::size_t cycle_log_words_ = 0;
    std::size_t log_words_ = 0;
    std::vector<Worker> workers_;
    Handle images_;
    std::optional<CpuSnapshots> on_host_;
    std::optional<GpuSnapshots> on_gpu_;
};

} // namespace

std::unique_ptr<Engine> make_engine(const Description& description, std::shared_ptr<const Layout> layout,
                                    const EngineOptions& options) {
    const std::shared_ptr<GpuDriver> driver = open_device(options.backend);
    const std::uint64_t free = driver->free_memory();
    const std::uint64_t each = working_bytes(description.outline);
    const std::uint64_t cores =
        platform_of(options.backend) == Platform::cpu ? std::min(usable_cores(), options.lanes) : 1;
    const std::uint64_t workers = std::clamp<std::uint64_t>(free / 2 / each, 1, cores);
    EngineOptions cohort = options;
    cohort.lanes =
        lanes_at_once(*layout, options.lanes, layout->words() * sizeof(Word), free - std::min(free, workers * each));
    auto engine = std::make_unique<KernelEngine>(description, std::move(layout), cohort, driver,
                                                 static_cast<unsigned>(std::min<std::uint64_t>(workers, cohort.lanes)));
    return cohort.lanes == options.lanes ? std::move(engine) : make_paged_engine(std::move(engine), options.lanes);
}

} // namespace replay::kernel_model
