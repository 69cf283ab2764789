#include "replay/edit/fork.hpp"

#include "replay/edit/state_transfer.hpp"
#include "replay/record/recorder.hpp"
#include "replay/record/run_host_code.hpp"
#include "replay/rerun/timeline.hpp"
#include "replay/run/assignments.hpp"
#include "replay/run/injections.hpp"
#include "state/image/entry_ranges.hpp"
#include "state/write/run_writer.hpp"
#include "support/error.hpp"

#include "replay/run/written_files.hpp"
#include <algorithm>
#include <format>
#include <set>

namespace replay {
namespace {

class Forker {
public:
    Forker(const Run& run, const ForkRequest& request, Observer& observer)
        : run_(run), request_(request), observer_(observer), model_(request.model ? *request.model : run.model()),
          summary_{.setup = run.file().setup()}, setup_(summary_.setup) {
        const Fork& fork = setup_.forks.emplace_back(
            Fork{.parent = run.name(),
                 .cycle = request.at,
                 .instance = request.instances ? request.instance.value_or(run.first_instance()) : request.instance,
                 .parent_seed = setup_.seed,
                 .redrawn = request.instances || request.seed,
                 .edited = request.model && model_.logic_digest() != run.model().logic_digest()});
        if (fork.instance) {
            setup_.first_instance = request.instances ? 0 : *fork.instance;
            setup_.instances = request.instances.value_or(1);
        }
        if (fork.redrawn) setup_.seed = request.seed.value_or(0);
        setup_.model_kind = model_.kind();
        setup_.shard = setup_.shards = setup_.all_instances = 0;
        if (request.model) transfer_.emplace(run.layout(), *model_.layout());
    }

    ForkSummary write() {
        run_.require_cycle(request_.at);
        if (event().instance) run_.require_instance(*event().instance);
        require_rows(model_, setup_.first_instance, setup_.instances);
        if (cut_calls()) require_one_instance(model_, setup_.instances);
        if (event().instance) {
            write_from(seek(run_, request_.at, *event().instance, 1, request_.backend, observer_));
        } else {
            start(std::min(request_.at, run_.file().last_cycle()));
            seek_in_chunks(run_, request_.at, run_.first_instance(), run_.instances(), request_.backend, observer_,
                           [&](Images images) { add(std::move(images)); });
        }
        writer_->commit();
        if (transfer_) {
            const std::vector<std::string> of_state = transfer_->changes();
            summary_.changes.insert(summary_.changes.begin(), of_state.begin(), of_state.end());
            // Kernels would have to run to tell, and the old ones are not here.
            if (event().edited && run_.model().traits().is_stored_whole) list_initial_values();
        }
        return std::move(summary_);
    }

private:
    Fork& event() { return setup_.forks.back(); }

    /// An edit of an initial value or of a RAM's firmware is lost on state that is carried.
    void list_initial_values() {
        const Images before = run_.model().images().initial(0, Init::zero, 0, 1);
        const Images now = model_.images().initial(0, Init::zero, 0, 1);
        for (const Element& to : model_.layout()->elements()) {
            const Element* from = run_.layout().find(to.name);
            if (from == nullptr || from->width != to.width || from->depth != to.depth || to.is_generated ||
                to.role == ElementRole::driven || has_handles(to.type))
                continue;
            if (!same_entries({before[0], *from}, {now[0], to}))
                summary_.changes.push_back(
                    std::format("kept {} as it was: its new initial value has no effect", to.name));
        }
    }

    void write_from(const Images& source) {
        if (request_.instances && status_of(source[0]) != Status::running)
            throw Error("instance {} has ended by cycle {}, so it cannot be fanned out; fork at an earlier cycle",
                        instance_of(source[0]), cycle_of(source[0]).value);
        start(cycle_of(source[0]));
        for_each_chunk(run_, setup_.instances, [&](std::uint32_t first, std::uint32_t count) {
            Images copies(run_.model().layout(), count, source[0]);
            for (std::uint32_t i = 0; i < count; ++i)
                write64(copies[i], image_word::instance, setup_.first_instance + first + i);
            add(std::move(copies));
            observer_.progress("forking", first + count, setup_.instances);
        });
    }

    void start(Cycle cycle) {
        summary_.cycle = event().cycle = cycle;
        writer_ = std::make_unique<RunWriter>(File::create(request_.file, request_.replace), setup_,
                                              request_.model ? model_.stored_form() : run_.file().stored_model(),
                                              model_.layout());
        Stretch stretch = run_.file().stretch_of(request_.at);
        stretch.from = cycle;
        stretch.max_size = 0;
        if (stretch.interval == default_interval(run_.model(), run_.instances()))
            stretch.interval = default_interval(model_, setup_.instances);
        writer_->add(stretch);
        const InputLog& inputs = run_.file().inputs();
        writer_->add(InputLog{.injections = request_.model ? carried_injections() : inputs.injections,
                              .live = request_.model || model_.inputs().files ? carried_live_input() : inputs.live,
                              .assignments = carried_assignments()});
    }

    /// The ring of DPI calls, if the fork is to make its own from here on.
    std::optional<std::uint32_t> cut_calls() const {
        const ModelInputs::Host& host = run_.model().inputs().host;
        return host.driver == HostDriver::none && !request_.keeps_later_calls ? host.calls_ring : std::nullopt;
    }

    void add(Images images) {
        if (const std::optional<std::uint32_t> ring = model_.inputs().host.calls_ring; ring && cut_calls()) {
            InputLog calls;
            copy_stream(run_.live_input()[*cut_calls()], read64(images[0], run_.model().inputs().host.calls_position),
                        summary_.cycle, calls.live, *ring);
            writer_->add(calls);
        }
        for (std::size_t i = 0; event().redrawn && i < images.size(); ++i)
            write64(images[i], image_word::seed, setup_.seed);
        if (!transfer_ && event().redrawn) model_.images().adopt(images, run_.model());
        if (!transfer_) return store(images);
        const auto all = static_cast<std::uint32_t>(images.size());
        for_each_chunk(*model_.layout(), all, [&](std::uint32_t first, std::uint32_t count) {
            Images carried = transfer_->leaves_state()
                                 ? model_.images().initial(setup_.seed, run_.init(), instance_of(images[first]), count)
                                 : Images(model_.layout(), count);
            for (std::uint32_t i = 0; i < count; ++i) transfer_->carry(images[first + i], carried[i]);
            model_.images().adopt(carried, run_.model());
            for (std::uint32_t i = 0; i < count && model_.traits().has_threads; ++i)
                model_.images().wake(carried[i], run_.model(), images[first + i]);
            store(carried);
        });
    }

    void store(const Images& images) {
        for (std::size_t i = 0; i < images.size(); ++i)
            summary_.running += status_of(images[i]) == Status::running ? 1 : 0;
        writer_->add(images);
    }

    /// Each goes by its name. One that has happened is in the state already, so it need not fit.
    std::vector<Injection> carried_injections() {
        std::vector<Injection> carried;
        for (const Injection& injection : run_.file().inputs().injections) {
            if (const std::optional<Injection> moved = carry(injection, run_.layout(), *model_.layout()))
                carried.push_back(*moved);
            else if (injection.cycle > summary_.cycle)
                summary_.changes.push_back("dropped injection " + describe(injection, run_.layout()));
        }
        return carried;
    }

    /// Those that are still to come.
    Log<Assignment> carried_assignments() {
        Log<Assignment> carried;
        std::set<std::string> dropped;
        const std::optional<std::uint64_t> instance = event().instance;
        for (const Assignment& one : run_.assignments().from(run_.assignments().count_before(summary_.cycle))) {
            if (instance && !one.has_instance(*instance)) continue;
            if (const std::optional<Assignment> moved = carry(one, run_.layout(), *model_.layout()))
                carried.push_back(instance ? moved->copied(*instance, setup_.first_instance, setup_.instances)
                                           : *moved);
            else if (dropped.emplace(target_of(one, run_.model())).second)
                summary_.changes.push_back(
                    std::format("dropped the values that the testbench gives {}", target_of(one, run_.model())));
        }
        return carried;
    }

    Log<LiveEntry> carried_live_input() {
        const ModelInputs& before = run_.model().inputs();
        const ModelInputs& now = model_.inputs();
        Log<LiveEntry> carried;
        for (std::size_t ring = 0; ring < before.received_rings(); ++ring) {
            const std::optional<std::uint32_t> number = now.find_ring(before.rings[ring].name);
            if (!number) {
                summary_.changes.push_back("dropped input ring " + before.rings[ring].name);
                continue;
            }
            if (ring == cut_calls()) continue;
            for (const LiveEntry& one : run_.live_input()[ring]) carried.push_back({*number, one.entry});
        }
        for (const ModelInputs::Ring& ring : std::span(now.rings).first(now.received_rings())) {
            const std::optional<std::uint32_t> number = before.find_ring(ring.name);
            if (!number)
                summary_.changes.push_back("added input ring " + ring.name);
            else if (!std::ranges::equal(before.rings[*number].preset, ring.preset))
                summary_.changes.push_back("changed input ring " + ring.name + ": its entries differ");
        }
        if (before.files && now.files) carry_files(*before.files, *now.files, carried);
        return carried;
    }

    /// The fork takes with it all that has been written, so that its files are whole without its parent.
    void carry_files(const ModelInputs::Files& before, const ModelInputs::Files& now, Log<LiveEntry>& carried) {
        for (const LiveEntry& one : run_.live_input()[before.read_ring]) carried.push_back({now.read_ring, one.entry});
        constexpr std::size_t most_joined = 1 << 16;
        LoggedEvent held;
        std::string data;
        const auto log_data = [&] {
            held.event.bytes = data;
            if (!data.empty()) log_event(carried, now.written_ring, summary_.cycle, held);
            data.clear();
        };
        const std::optional<std::uint64_t> alone = event().instance;
        for_each_file_event(run_, alone.value_or(run_.first_instance()), alone ? 1 : run_.instances(), summary_.cycle,
                            [&](std::uint64_t instance, const FileEvent& one) {
                                const LoggedEvent next{alone ? LoggedEvent::all_instances : instance, one};
                                const bool is_data = one.kind == FileEvent::Kind::data;
                                if (!is_data || next.instance != held.instance || one.file != held.event.file ||
                                    data.size() > most_joined)
                                    log_data();
                                held = next;
                                if (is_data)
                                    data += one.bytes;
                                else if (one.kind != FileEvent::Kind::standard_error &&
                                         one.kind != FileEvent::Kind::flush)
                                    log_event(carried, now.written_ring, summary_.cycle, next);
                            });
        log_data();
    }

    const Run& run_;
    const ForkRequest& request_;
    Observer& observer_;
    const Model& model_;
    ForkSummary summary_;
    RunSetup& setup_;
    std::optional<StateTransfer> transfer_;
    std::unique_ptr<RunWriter> writer_;
};

} // namespace

void require_rows(const Model& model, std::uint64_t first_instance, std::uint32_t instances) {
    const std::uint64_t rows = model.inputs().table_rows;
    if (rows != 0 && first_instance + instances > rows)
        throw Error("the sweep's table has too few rows: {}, for instances 0 to {}, and none for instance {}", rows,
                    rows - 1, first_instance + instances - 1);
}

ForkSummary fork_run(const Run& run, const ForkRequest& request, Observer& observer) {
    return Forker(run, request, observer).write();
}

} // namespace replay
