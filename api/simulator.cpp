#include "api/access.hpp"
#include "api/autosave.hpp"
#include "api/named.hpp"
#include "api/testbench_host.hpp"
#include "replay/edit/fork.hpp"
#include "replay/edit/state_transfer.hpp"
#include "replay/record/ongoing_run.hpp"
#include "replay/run/assignments.hpp"
#include "replay/run/unfinished_inputs.hpp"
#include "support/error.hpp"

namespace replay {
namespace {

NewRun new_run_of(const Model& model, const Simulator::Options& options) {
    if (options.instances > most_instances)
        throw Error("there may be at most {} instances, not {}", most_instances, options.instances);
    NewRun run{.instances = options.instances == 0 ? default_instances(model) : options.instances,
               .seed = options.seed,
               .init = init_named(options.init, "init")};
    require_rows(model, 0, run.instances);
    if (options.shard) run.narrow_to(*options.shard);
    return run;
}

RunOptions options_of(const std::string& backend, const std::vector<std::filesystem::path>& allowed = {}) {
    return {.stop = never,
            .is_stepped = true,
            .backend = checked_backend(backend),
            .writes_files = true,
            .allowed = allowed};
}

void require_values(const Assignment& target, std::string_view name, std::span<const Word> words) {
    const std::size_t each = target.words_each();
    if (words.size() != each && words.size() != each * target.instances) {
        const std::string or_all =
            target.instances == 1 ? "" : std::format(", or {} for all instances", each * target.instances);
        throw Error("{} takes {} words of 32 bits{}, not {}", name, each, or_all, words.size());
    }
    const std::size_t step = words_for(target.width);
    const Word most = low_mask(target.width - (step - 1) * word_bits);
    for (std::size_t top = step - 1; top < words.size(); top += step) {
        if (words[top] > most)
            throw Error("{} does not fit the {} bits of {}",
                        Bits(static_cast<std::uint32_t>(step * word_bits), words, (top + 1 - step) * word_bits).hex(),
                        target.width, name);
    }
}

std::uint32_t count_running(const Images& images) {
    std::uint32_t running = 0;
    for (std::size_t i = 0; i < images.size(); ++i) running += status_of(images[i]) == Status::running ? 1 : 0;
    return running;
}

} // namespace

class Simulator::Data {
public:
    Data(const Design& design, const NewRun& run, const std::string& backend, Observer& observer)
        : design(design), model(*Access::model(design)), setup(run.setup(model)),
          host(model, setup.instances, observer), ongoing(model, run, options_of(backend), host) {}

    Data(const std::shared_ptr<Run>& run, File file, const std::string& backend,
         const std::vector<std::filesystem::path>& allowed, Observer& observer)
        : design(Access::design(run->shared_model())), model(run->model()), resumed(run), setup(run->file().setup()),
          is_fresh(false), host(model, setup.instances, observer),
          ongoing(*run, std::move(file), options_of(backend, allowed), host) {
        run->close_file();
        autosave.start();
    }

    ~Data() {
        const auto attempt = [&](const auto& end) {
            try {
                end();
            } catch (const std::exception& error) {
                host.warn(error.what());
            }
        };
        attempt([&] { end_recording(); });
        attempt([&] { host.end_waveform(); });
        attempt([&] {
            host.finish_warnings();
            if (!has_stepped) return;
            for (const std::string& line : unfinished()) host.warn(line);
        });
    }

    std::vector<std::string> unfinished() {
        ongoing.require_whole();
        return unfinished_inputs(model.inputs(), ongoing.engine());
    }

    LiveInput live() const { return ongoing.live_input(); }
    Picked pick(std::optional<std::uint64_t> instance) const {
        ongoing.require_whole();
        return pick_instances(setup.first_instance, setup.instances, instance);
    }
    Cycle cycle() {
        if (ongoing.running() > 0) return ongoing.now();
        const Autosave::Turn turn(autosave);
        return ongoing.endings().furthest();
    }

    void end_recording() {
        const Autosave::Turn turn(autosave);
        const std::shared_ptr<void> stops(nullptr, [&](void*) { autosave.stop(); });
        if (!ongoing.is_recorded()) return;
        const RunSummary summary = ongoing.finish();
        autosave.rethrow_failure();
        if (!summary.size_failure.empty()) throw Error("{}", summary.size_failure);
    }

    /// The state's images as this design takes them. Throws Error, as everything must that can stop a restore.
    const Images& images_for(const Access::StateData& state, std::optional<Images>& made) {
        if (ongoing.is_recorded())
            throw Error("a restore would break the run that is being recorded; end the recording first");
        if (host.has_waveform()) throw Error("a restore would break the waveform that is being written; end it first");
        const Model& theirs = *Access::model(state.design);
        // An earlier release stored a large memory densely.
        std::optional<StateTransfer> transfer;
        if (theirs.layout()->fingerprint() != model.layout()->fingerprint() &&
            !transfer.emplace(*theirs.layout(), *model.layout()).only_pages_otherwise())
            model.layout()->require_fit(*theirs.layout());
        const bool is_edited = &theirs != &model && Access::logic(state.design) != Access::logic(design);
        if (state.images && !is_edited) return *state.images;
        made.emplace(model.layout(), state.instances);
        std::size_t next = 0;
        state.for_each(state.first_instance, state.instances, host, [&](const Images& some) {
            for (std::size_t i = 0; i < some.size(); ++i, ++next)
                transfer ? transfer->carry(some[i], (*made)[next]) : copy_image(some[i], (*made)[next]);
        });
        if (is_edited) model.images().adopt(*made, theirs);
        return *made;
    }

    /// Under other numbers, so they draw their inputs again.
    Images copies_of(ConstImage image, std::uint32_t first, std::uint32_t count) const {
        Images copies(model.layout(), count, image);
        for (std::uint32_t i = 0; i < count; ++i)
            write64(copies[i], image_word::instance, setup.first_instance + first + i);
        if (count > 1 || instance_of(copies[0]) != instance_of(image)) model.images().adopt(copies, model);
        return copies;
    }

    const Design design;
    const Model& model;
    const std::shared_ptr<const Run> resumed;
    RunSetup setup;
    bool is_fresh = true;     ///< Whether the state is the one that the setup gives at cycle 0.
    bool has_stepped = false; ///< Whether it has, and the last step did not throw.
    TestbenchHost host;
    OngoingRun ongoing;
    Autosave autosave{ongoing};
};

Simulator::Simulator(const Design& design) : Simulator(design, {}) {}

Simulator::Simulator(const Design& design, const Options& options, Observer& observer)
    : data_(std::make_unique<Data>(design, new_run_of(*Access::model(design), options), options.backend, observer)) {}

Simulator Simulator::resume(const std::filesystem::path& file, const std::string& backend,
                            const std::optional<Design>& design, Observer& observer,
                            const std::vector<std::filesystem::path>& allowed) {
    File locked = File::open_to_write(file);
    const auto run = std::make_shared<Run>(locked.duplicate());
    run->file().require_droppable_tail();
    if (const std::string tail = run->file().torn_tail(); !tail.empty()) observer.warn(tail);
    for (const std::string& warning : run->model().warnings()) observer.warn(warning);
    if (design) attach_source(*run, *Access::model(*design));
    return Simulator(std::make_unique<Data>(run, std::move(locked), backend, allowed, observer));
}

Simulator::Simulator(std::unique_ptr<Data> data) : data_(std::move(data)) {}
Simulator::Simulator(Simulator&&) noexcept = default;
Simulator& Simulator::operator=(Simulator&&) noexcept = default;
Simulator::~Simulator() = default;

const Design& Simulator::design() const { return data_->design; }
std::uint64_t Simulator::cycle() const { return data_->cycle().value; }
std::uint64_t Simulator::first_instance() const { return data_->setup.first_instance; }
std::uint32_t Simulator::instances() const { return data_->setup.instances; }
std::uint32_t Simulator::running() const { return data_->ongoing.running(); }
std::vector<EndedInstances> Simulator::endings() {
    const Autosave::Turn turn(data_->autosave);
    return public_endings(data_->ongoing.endings().sorted());
}

std::vector<std::string> Simulator::unfinished() {
    const Autosave::Turn turn(data_->autosave);
    return data_->unfinished();
}

void Simulator::step(std::uint64_t cycles) {
    const Autosave::Turn turn(data_->autosave);
    data_->autosave.rethrow_failure();
    OngoingRun& ongoing = data_->ongoing;
    data_->is_fresh = data_->is_fresh && cycles == 0;
    data_->has_stepped = false;
    ongoing.run_to(ongoing.now() + std::min(cycles, never - ongoing.now() - 1));
    data_->has_stepped = true;
    for (const std::string* failure :
         {&ongoing.summary().engine_failure, &ongoing.summary().size_failure, &ongoing.summary().file_failure}) {
        if (!failure->empty()) throw Error("{}", *failure);
    }
}

std::uint64_t Simulator::get(std::string_view name, std::optional<std::uint64_t> instance) {
    Named(data_->model, name).require_number();
    return read(name, instance.value_or(first_instance())).at(0);
}

Values Simulator::read(std::string_view name, std::optional<std::uint64_t> instance) {
    const Autosave::Turn turn(data_->autosave);
    const Named named(data_->model, name);
    const Picked picked = data_->pick(instance);
    Engine& engine = data_->ongoing.engine();
    const std::vector<Assignment> waiting = data_->ongoing.waiting();
    Values values{.type = named.type()};
    const LaneRange lanes{
        .first = picked.index, .count = picked.count, .first_instance = first_instance() + picked.index};
    if (named.read(engine, lanes, waiting, values.words)) return values;
    for_each_chunk(engine, picked.count, [&](std::uint32_t skipped, std::uint32_t count) {
        Images images = engine.capture(Lane{picked.index + skipped}, count);
        preview(data_->model, waiting, images);
        named.read(images, data_->live(), values.words);
    });
    return values;
}

void Simulator::set(std::string_view name, std::uint64_t value, std::optional<std::uint64_t> instance) {
    const SignalType type = Named(data_->model, name).type();
    if (!type.shape.empty()) Named(data_->model, name).require_number();
    if (type.width < 64 && value >> type.width != 0)
        throw Error("{} does not fit the {} bits of {}", value, type.width, name);
    write(name, Bits(type.width, value).words(), instance);
}

void Simulator::write(std::string_view name, std::span<const std::uint32_t> words,
                      std::optional<std::uint64_t> instance) {
    const Autosave::Turn turn(data_->autosave);
    Assignment target = Named(data_->model, name).assignment();
    const Picked picked = data_->pick(instance);
    target.first_instance = first_instance() + picked.index;
    target.instances = picked.count;
    require_values(target, name, words);
    const std::size_t each = target.words_each();
    while (!words.empty()) {
        Assignment part = target;
        const std::size_t count = std::min(words.size(), most_assigned_words) / each;
        if (count < words.size() / each || target.first_instance != first_instance() + picked.index)
            part.instances = static_cast<std::uint32_t>(count);
        part.values.assign(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(count * each));
        data_->ongoing.assign(std::move(part));
        target.first_instance += count;
        words = words.subspan(count * each);
    }
}

State Simulator::capture(std::optional<std::uint64_t> instance) {
    const Autosave::Turn turn(data_->autosave);
    const Picked picked = data_->pick(instance);
    return Access::state({.design = design(),
                          .cycle = data_->cycle(),
                          .first_instance = first_instance() + picked.index,
                          .instances = picked.count,
                          .images = data_->ongoing.engine().capture(Lane{picked.index}, picked.count),
                          .waiting = data_->ongoing.waiting(),
                          .run = data_->resumed});
}

void Simulator::restore(const State& state) {
    const Autosave::Turn turn(data_->autosave);
    const Access::StateData& from = Access::data(state);
    if (from.instances != instances() && from.instances != 1)
        throw Error("a state of {} instances does not fit a simulator of {}", from.instances, instances());
    std::optional<Images> made;
    const Images& images = data_->images_for(from, made);
    Engine& engine = data_->ongoing.engine();
    RunSetup& setup = data_->setup;
    std::vector<Assignment> waiting;
    if (from.instances == instances()) {
        require_rows(data_->model, from.first_instance, from.instances);
        waiting = from.waiting;
        std::erase_if(waiting, [&](const Assignment& one) {
            return from.instances == 1 && !one.has_instance(from.first_instance);
        });
        engine.load(images);
        setup.first_instance = from.first_instance;
    } else {
        for (const Assignment& one : from.waiting) {
            if (one.has_instance(from.first_instance))
                waiting.push_back(one.copied(from.first_instance, first_instance(), instances()));
        }
        engine.load_all(
            [&](std::uint32_t first, std::uint32_t count) { return data_->copies_of(images[0], first, count); });
    }
    setup.seed = read64(images[0], image_word::seed);
    data_->is_fresh = false;
    data_->ongoing.restart(from.cycle, first_instance(), count_running(images) * (instances() / from.instances),
                           std::move(waiting));
}

void Simulator::restore(const State& state, std::uint64_t instance) {
    const Autosave::Turn turn(data_->autosave);
    const Access::StateData& from = Access::data(state);
    const Picked picked = data_->pick(instance);
    if (from.instances != 1) throw Error("a state of {} instances does not fit into one", from.instances);
    if (from.cycle != data_->cycle() && instances() > 1)
        throw Error("the state is at cycle {}, and the other instances are at {}", from.cycle.value, cycle());
    std::optional<Images> made;
    const Images copy = data_->copies_of(data_->images_for(from, made)[0], picked.index, 1);

    // What was set for the other instances stays.
    std::vector<Assignment> waiting;
    for (const Assignment& one : data_->ongoing.waiting())
        std::ranges::move(one.without(instance), std::back_inserter(waiting));
    for (const Assignment& one : from.waiting) {
        if (one.has_instance(from.first_instance)) waiting.push_back(one.copied(from.first_instance, instance, 1));
    }
    Engine& engine = data_->ongoing.engine();
    const std::uint32_t others = running() - count_running(engine.capture(Lane{picked.index}, 1));
    engine.load(copy, Lane{picked.index});
    data_->is_fresh = false;
    data_->ongoing.restart(from.cycle, first_instance(), others + count_running(copy), std::move(waiting));
}

void Simulator::record(const std::filesystem::path& file, std::uint64_t every, bool replace) {
    const Autosave::Turn turn(data_->autosave);
    if (data_->ongoing.is_recorded()) throw Error("the run is being recorded already; end that recording first");
    data_->ongoing.require_whole();
    if (running() == 0) throw Error("there is nothing to record: all instances have ended");
    RunSetup setup = data_->setup;
    if (!data_->is_fresh) {
        setup.forks = {{.parent = "a simulator", .cycle = data_->cycle(), .parent_seed = setup.seed}};
        setup.shard = setup.shards = setup.all_instances = 0;
    }
    data_->ongoing.record_from_here(File::create(file, replace), setup, every);
    data_->autosave.start();
}

void Simulator::end_recording() { data_->end_recording(); }

void Simulator::write_waveform(const std::filesystem::path& file, const std::vector<std::string>& names,
                               std::optional<std::uint64_t> instance) {
    const Autosave::Turn turn(data_->autosave);
    const Lane lane{data_->pick(instance).index};
    data_->host.start_waveform(file, names, data_->ongoing.engine(), lane, data_->live());
}

void Simulator::end_waveform() { data_->host.end_waveform(); }

} // namespace replay
