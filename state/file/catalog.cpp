#include "state/file/catalog.hpp"

#include "schemas/run.capnp.h"
#include "support/text/stored_paths.hpp"

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <cstring>

namespace replay {
namespace {

namespace stored = schema::run;

/// Fails as the library does when a message is malformed.
void require(bool valid) {
    if (!valid) kj::throwFatalException(KJ_EXCEPTION(FAILED, "invalid catalog"));
}

void store(stored::Fork::Builder to, const Fork& fork) {
    const std::string parent = stored_path(fork.parent);
    to.setParent(kj::arrayPtr(parent.data(), parent.size()).asBytes());
    to.setCycle(fork.cycle.value);
    to.setHasInstance(fork.instance.has_value());
    to.setInstance(fork.instance.value_or(0));
    to.setParentSeed(fork.parent_seed);
    to.setRedrawn(fork.redrawn);
    to.setEdited(fork.edited);
}

Fork load(stored::Fork::Reader from) {
    const auto parent = from.getParent().asChars();
    return {.parent = {parent.begin(), parent.end()},
            .cycle = {from.getCycle()},
            .instance = from.getHasInstance() ? std::optional(from.getInstance()) : std::nullopt,
            .parent_seed = from.getParentSeed(),
            .redrawn = from.getRedrawn(),
            .edited = from.getEdited()};
}

void store(stored::Setup::Builder to, const RunSetup& setup) {
    to.setModelKind(setup.model_kind);
    to.setModelStart(setup.model.start);
    to.setModelSize(setup.model.size);
    to.setFingerprintHigh(setup.fingerprint.high);
    to.setFingerprintLow(setup.fingerprint.low);
    to.setSeed(setup.seed);
    to.setInit(setup.init);
    to.setFirstInstance(setup.first_instance);
    to.setInstances(setup.instances);
    to.setShard(setup.shard);
    to.setShards(setup.shards);
    to.setAllInstances(setup.all_instances);
    auto forks = to.initForks(setup.forks.size());
    for (unsigned i = 0; i < forks.size(); ++i) store(forks[i], setup.forks[i]);
}

RunSetup load(stored::Setup::Reader from) {
    require(from.getInstances() > 0 && from.getInstances() <= most_instances);
    require(from.getFirstInstance() <= UINT64_MAX - most_instances);
    require(from.getShards() == 0 ||
            (from.getShard() < from.getShards() && from.getShards() <= from.getAllInstances()));
    require(from.getAllInstances() <= most_instances);
    std::vector<Fork> forks;
    for (const auto fork : from.getForks()) forks.push_back(load(fork));
    return {.model_kind = from.getModelKind(),
            .model = {.start = from.getModelStart(), .size = from.getModelSize()},
            .fingerprint = {.high = from.getFingerprintHigh(), .low = from.getFingerprintLow()},
            .seed = from.getSeed(),
            .init = from.getInit(),
            .first_instance = from.getFirstInstance(),
            .instances = from.getInstances(),
            .forks = std::move(forks),
            .shard = from.getShard(),
            .shards = from.getShards(),
            .all_instances = from.getAllInstances()};
}

void store(stored::Stretch::Builder to, const Stretch& stretch) {
    to.setFrom(stretch.from.value);
    to.setInterval(stretch.interval);
    to.setBackend(stretch.backend);
    to.setDevice(stretch.device);
    to.setSchedule(stretch.schedule);
    to.setBuild(without_folders(stretch.build));
    to.setMaxSize(stretch.max_size);
    to.setIsDefault(stretch.is_default);
}

Stretch load(stored::Stretch::Reader from) {
    require(from.getInterval() > 0);
    return {.from = {from.getFrom()},
            .interval = from.getInterval(),
            .backend = from.getBackend(),
            .device = from.getDevice(),
            .schedule = from.getSchedule(),
            .build = from.getBuild(),
            .max_size = from.getMaxSize(),
            .is_default = from.getIsDefault()};
}

void store(stored::Injection::Builder to, const Injection& injection) {
    to.setCycle(injection.cycle.value);
    to.setElement(injection.element);
    to.setEntry(injection.entry);
    to.setBit(injection.bit);
}

Injection load(stored::Injection::Reader from) {
    return {.cycle = {from.getCycle()}, .element = from.getElement(), .entry = from.getEntry(), .bit = from.getBit()};
}

void store(stored::LiveInput::Builder to, const LiveEntry& live) {
    const Bits& payload = live.entry.payload;
    to.setCycle(live.entry.cycle.value);
    to.setRing(live.ring);
    to.setWidth(payload.width());
    to.setWords(kj::arrayPtr(payload.words().data(), payload.words().size()));
}

LiveEntry load(stored::LiveInput::Reader from) {
    std::vector<Word> words;
    for (const Word word : from.getWords()) words.push_back(word);
    require(words.size() == words_for(from.getWidth()));
    return {.ring = from.getRing(), .entry = {.cycle = {from.getCycle()}, .payload = Bits(from.getWidth(), words)}};
}

void store(stored::Assignment::Builder to, const Assignment& assignment) {
    to.setCycle(assignment.cycle.value);
    to.setElement(assignment.element);
    to.setEntry(assignment.entry);
    to.setEntries(assignment.entries);
    to.setOffset(assignment.offset);
    to.setWidth(assignment.width);
    to.setFirstInstance(assignment.first_instance);
    to.setInstances(assignment.instances);
    to.setValues(kj::arrayPtr(assignment.values.data(), assignment.values.size()).asBytes());
}

Assignment load(stored::Assignment::Reader from) {
    const auto bytes = from.getValues();
    Assignment assignment{.cycle = {from.getCycle()},
                          .element = from.getElement(),
                          .entry = from.getEntry(),
                          .entries = from.getEntries(),
                          .offset = from.getOffset(),
                          .width = from.getWidth(),
                          .instances = from.getInstances(),
                          .first_instance = from.getFirstInstance(),
                          .values = std::vector<Word>(bytes.size() / sizeof(Word))};
    const std::size_t each = assignment.words_each();
    require(each > 0 && each <= most_assigned_words && assignment.instances > 0 && assignment.cycle < never);
    require(assignment.instances <= most_instances && assignment.first_instance <= UINT64_MAX - most_instances);
    require(bytes.size() == each * sizeof(Word) || bytes.size() == each * assignment.instances * sizeof(Word));
    std::memcpy(assignment.values.data(), bytes.begin(), bytes.size());
    const std::size_t words = words_for(assignment.width);
    for (std::size_t top = words - 1; top < assignment.values.size(); top += words)
        require(assignment.values[top] <= low_mask(assignment.width - (words - 1) * word_bits));
    return assignment;
}

void store(stored::Checkpoint::Builder to, const Checkpoint& checkpoint) {
    to.setCycle(checkpoint.cycle.value);
    to.setPageTable(checkpoint.page_table);
    to.setEntriesStart(checkpoint.entries.start);
    to.setEntriesSize(checkpoint.entries.size);
    to.setRunning(checkpoint.running);
    to.setFailed(checkpoint.failed);
    to.setImageHigh(checkpoint.digests.image.high);
    to.setImageLow(checkpoint.digests.image.low);
    to.setStateHigh(checkpoint.digests.state.high);
    to.setStateLow(checkpoint.digests.state.low);
    to.setHistoryHigh(checkpoint.digests.history.high);
    to.setHistoryLow(checkpoint.digests.history.low);
    to.setTablesStart(checkpoint.tables.start);
    to.setTablesSize(checkpoint.tables.size);
}

Checkpoint load(stored::Checkpoint::Reader from) {
    return {.cycle = {from.getCycle()},
            .page_table = from.getPageTable(),
            .entries = {.start = from.getEntriesStart(), .size = from.getEntriesSize()},
            .running = from.getRunning(),
            .failed = from.getFailed(),
            .digests = {.image = {.high = from.getImageHigh(), .low = from.getImageLow()},
                        .state = {.high = from.getStateHigh(), .low = from.getStateLow()},
                        .history = {.high = from.getHistoryHigh(), .low = from.getHistoryLow()}},
            .tables = {.start = from.getTablesStart(), .size = from.getTablesSize()}};
}

void store_all(auto to, const auto& items) {
    unsigned next = 0;
    for (const auto& item : items) store(to[next++], item);
}

/// A list may claim any number of empty items at no cost, so each is charged the words of the smallest real one.
template <typename List, typename Items>
void load_all(List from, Items& items, std::size_t words) {
    require(from.size() <= words / 3);
    std::vector<std::ranges::range_value_t<Items>> all;
    all.reserve(from.size());
    for (const auto item : from) all.push_back(load(item));
    items = std::move(all);
}

Catalog load(stored::Catalog::Reader from, std::size_t words) {
    Catalog catalog;
    if (from.hasSetup()) catalog.setup = load(from.getSetup());
    load_all(from.getStretches(), catalog.stretches, words);
    load_all(from.getInjections(), catalog.inputs.injections, words);
    load_all(from.getLiveInput(), catalog.inputs.live, words);
    load_all(from.getAssignments(), catalog.inputs.assignments, words);
    load_all(from.getCheckpoints(), catalog.checkpoints, words);
    require(std::ranges::adjacent_find(catalog.checkpoints, std::ranges::greater_equal(), &Checkpoint::cycle) ==
            catalog.checkpoints.end());
    require(catalog.checkpoints.empty() || catalog.checkpoints.back().cycle < never);
    return catalog;
}

template <typename T>
void move_all(std::vector<T>& from, std::vector<T>& to) {
    to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

void widen_reach(Assignment& reach, const Assignment& one) {
    constexpr std::uint64_t past_all = std::uint64_t{1} << 62;
    reach.entry = std::max(reach.entry, std::min(one.entry, past_all) + one.entries - 1);
    reach.width = std::max<std::uint64_t>(reach.width,
                                          std::min<std::uint64_t>(std::uint64_t{one.offset} + one.width, UINT32_MAX));
}

} // namespace

void InputLog::append(const InputLog& more) {
    injections.insert(injections.end(), more.injections.begin(), more.injections.end());
    live.append(more.live);
    assignments.append(more.assignments);
}

Assignment Assignment::copied(std::uint64_t instance, std::uint64_t first, std::uint32_t count) const {
    const std::span<const Word> own = values_of(instance);
    return {cycle, element, entry, entries, offset, width, count, first, {own.begin(), own.end()}};
}

std::vector<Assignment> Assignment::without(std::uint64_t instance) const {
    if (!has_instance(instance)) return {*this};
    std::vector<Assignment> parts;
    for (const auto& [first, end] :
         {std::pair(first_instance, instance), std::pair(instance + 1, first_instance + instances)}) {
        if (first == end) continue;
        Assignment& part = parts.emplace_back(copied(first, first, static_cast<std::uint32_t>(end - first)));
        if (values.size() > words_each())
            part.values.assign(values_of(first).data(), values_of(first).data() + part.instances * words_each());
    }
    return parts;
}

std::string encode_catalog(const Catalog& catalog) {
    capnp::MallocMessageBuilder message;
    auto to = message.initRoot<stored::Catalog>();
    if (catalog.setup) store(to.initSetup(), *catalog.setup);
    store_all(to.initStretches(catalog.stretches.size()), catalog.stretches);
    store_all(to.initInjections(catalog.inputs.injections.size()), catalog.inputs.injections);
    store_all(to.initLiveInput(catalog.inputs.live.size()), catalog.inputs.live);
    if (const Log<Assignment>& assignments = catalog.inputs.assignments; !assignments.empty())
        store_all(to.initAssignments(assignments.size()), assignments);
    store_all(to.initCheckpoints(catalog.checkpoints.size()), catalog.checkpoints);
    const kj::Array<capnp::word> words = capnp::messageToFlatArray(message);
    return {words.asChars().begin(), words.asChars().size()};
}

std::optional<Catalog> decode_catalog(std::string_view bytes) {
    if (bytes.empty() || bytes.size() % sizeof(capnp::word) != 0) return std::nullopt;
    auto aligned = kj::heapArray<capnp::word>(bytes.size() / sizeof(capnp::word));
    std::memcpy(aligned.asBytes().begin(), bytes.data(), bytes.size());
    try {
        capnp::FlatArrayMessageReader message(aligned, {.traversalLimitInWords = 4 * aligned.size()});
        return load(message.getRoot<stored::Catalog>(), aligned.size());
    } catch (const kj::Exception&) {
        return std::nullopt;
    }
}

bool has_events(const Catalog& catalog) {
    return catalog.setup || !catalog.stretches.empty() || catalog.inputs.size() > 0;
}

void add_events(Catalog& sum, Catalog& more, const std::function<Catalog()>& load) {
    if (more.setup) sum.setup = std::move(more.setup);
    move_all(more.stretches, sum.stretches);
    move_all(more.inputs.injections, sum.inputs.injections);
    for (const Assignment& one : more.inputs.assignments) {
        const auto [reach, is_new] = sum.reach.try_emplace(one.element);
        if (is_new) reach->second.element = one.element;
        widen_reach(reach->second, one);
    }
    sum.inputs.live.append_stored(std::move(more.inputs.live), load);
    sum.inputs.assignments.append_stored(std::move(more.inputs.assignments), load);
}

} // namespace replay
