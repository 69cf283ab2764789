// An engine that adds wrongly in one rare case must be caught at the exact cycle and signal.
#include "design/netlist/builder.hpp"
#include "design/passes/finish.hpp"
#include "models/rtl/design_model.hpp"
#include "replay/bisect/bisect.hpp"
#include "replay/record/recorder.hpp"
#include "replay/rerun/verify.hpp"
#include "state/write/run_writer.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

using namespace replay;

namespace {

constexpr std::uint64_t rare = 777;

/// The netlist of this, where a register that is named `faulty` gets a sum with bit 2 flipped when count is `rare`:
///
///     count <= count + 1;  sum <= sum + count;  blip <= count + instance;  trail <= trail + blip;
///     unread <= count + count;
///     assign out = count >= 900 ? sum : 0;
///
/// If `faulty` is "blip", it is `count + instance` that must be `rare`.
std::shared_ptr<const Model> make_model(const std::string& faulty) {
    Netlist netlist{.top = "top", .files = {"", "top.v"}};
    Builder build(netlist);
    netlist.clocks.push_back({.reg = build.add_register("clk", Bits(1)), .half_period = 5});
    const Trigger rising{.net = build.state(netlist.clocks[0].reg)};
    const auto add_adder = [&](const std::string& name, std::uint32_t line, auto operands) {
        build.set_origin({.file = 1, .line = line});
        const std::uint32_t reg = build.add_register(name, Bits(32));
        const auto [a, b, watched] = operands(build.state(reg));
        NetId data = build.binary(Op::add, a, b);
        if (name == faulty) {
            data = build.mux(build.binary(Op::equal, watched, build.constant(32, rare)), data,
                             build.binary(Op::bit_xor, data, build.constant(32, 4)));
        }
        netlist.flops.push_back({.target = {.reg = reg}, .trigger = rising, .data = data});
        return build.state(reg);
    };
    const NetId count =
        add_adder("count", 1, [&](NetId self) { return std::tuple(self, build.constant(32, 1), self); });
    const NetId sum = add_adder("sum", 2, [&](NetId self) { return std::tuple(self, count, count); });
    const NetId instance = build.resize(build.cell(Op::instance, 64), 32);
    const NetId blip = add_adder(
        "blip", 3, [&](NetId) { return std::tuple(count, instance, build.binary(Op::add, count, instance)); });
    add_adder("trail", 4, [&](NetId self) { return std::tuple(self, blip, count); });
    add_adder("unread", 5, [&](NetId) { return std::tuple(count, count, count); });
    const NetId early = build.binary(Op::less, count, build.constant(32, 900));
    netlist.signals.push_back({.name = "out", .net = build.mux(early, sum, build.constant(32, 0))});
    netlist.outputs.push_back(0);
    finish(netlist);
    return make_design_model(std::move(netlist));
}

class FaultyEngine : public Engine {
public:
    explicit FaultyEngine(std::unique_ptr<Engine> inner)
        : Engine(inner->layout(), inner->lanes()), inner_(std::move(inner)) {}

    EngineInfo info() const override { return {.backend = "faulty"}; }
    void set_stops(std::span<const Cycle> stops) override { inner_->set_stops(stops); }
    void feed(LiveInput live) override { inner_->feed(live); }
    BatchResult advance(std::uint32_t cycles, RingEntries& entries) override {
        return inner_->advance(cycles, entries);
    }

private:
    void write_lanes(std::uint32_t first, std::span<const Word> words) override {
        Images images(layout(), words.size() / layout()->words());
        std::ranges::copy(words, images.words().begin());
        inner_->load(images, Lane{first});
    }
    void read_lanes(std::uint32_t first, std::span<Word> words) override {
        const Images images =
            inner_->capture(Lane{first}, static_cast<std::uint32_t>(words.size() / layout()->words()));
        std::ranges::copy(images.words(), words.begin());
    }

    std::unique_ptr<Engine> inner_;
};

/// The right model, with one more backend.
class ModelWithFault : public Model, public Executor {
public:
    explicit ModelWithFault(const std::string& faulty) : right_(make_model("")), wrong_(make_model(faulty)) {}

    bool available = true;
    bool hides_when_tracked = false;
    mutable std::optional<int> faulty_engines_left; ///< Those that come after them are right.

    std::unique_ptr<Engine> make_engine(const EngineOptions& options) const override {
        if (options.backend != "faulty") return right_->executor().make_engine(options);
        if (!available) throw Error("no such device");
        EngineOptions inner = options;
        inner.backend = "interp";
        const bool is_spent = faulty_engines_left && (*faulty_engines_left)-- <= 0;
        const bool hidden = is_spent || (hides_when_tracked && !options.tracked.empty());
        return std::make_unique<FaultyEngine>((hidden ? right_ : wrong_)->executor().make_engine(inner));
    }
    std::string choose_backend(const Workload& work) const override {
        return work.other_than == "interp" ? "faulty" : "interp";
    }

    std::string kind() const override { return right_->kind(); }
    std::string stored_form() const override { return right_->stored_form(); }
    const std::shared_ptr<const Layout>& layout() const override { return right_->layout(); }
    Digest logic_digest() const override { return right_->logic_digest(); }
    std::uint32_t filling_lanes(const std::string& backend) const override {
        return right_->executor().filling_lanes(backend);
    }
    void precompile(const std::string& target, Schedule schedule, const std::filesystem::path& folder) const override {
        right_->executor().precompile(target, schedule, folder);
    }
    const ModelTraits& traits() const override { return traits_; }
    const ModelInputs& inputs() const override { return right_->inputs(); }
    const ModelOutputs& outputs() const override { return right_->outputs(); }
    const ImageMaker& images() const override { return right_->images(); }
    const Executor& executor() const override { return *this; }
    const Probe* probe() const override { return right_->probe(); }

private:
    std::shared_ptr<const Model> right_;
    std::shared_ptr<const Model> wrong_;
    ModelTraits traits_{.cycle_cost = right_->traits().cycle_cost, .is_interpretable = false};
};

struct Bench {
    explicit Bench(const std::string& faulty) : model(std::make_shared<ModelWithFault>(faulty)) {}

    Run record_on(const std::string& backend, std::uint32_t instances = 1) {
        const std::filesystem::path path = folder.path() / backend;
        record(*model, {.file = path, .instances = instances}, {.stop = {1000}, .backend = backend, .interval = 128},
               host);
        return Run(File::open_to_read(path), model);
    }

    std::shared_ptr<ModelWithFault> model;
    TemporaryFolder folder;
    RunHost host;
};

void check_only_difference(const BisectReport& report, std::uint64_t cycle, const std::string& name, std::uint64_t a,
                           std::uint64_t b) {
    REQUIRE(report.divergence);
    CHECK(report.divergence->cycle.value == cycle);
    REQUIRE(report.divergence->state.count == 1);
    const Difference& difference = report.divergence->state.listed.at(0);
    CHECK(difference.name == name);
    CHECK(difference.a.low64() == a);
    CHECK(difference.b.low64() == b);
}

constexpr std::uint64_t sum_below(std::uint64_t n) { return n * (n - 1) / 2; }
constexpr std::uint64_t right_sum = sum_below(rare + 1);
constexpr std::uint64_t wrong_sum = right_sum ^ 4;

} // namespace

TEST_CASE("Bisect catches a faulty engine, whether it recorded or re-executes") {
    const bool recording_is_wrong = GENERATE(true, false);
    Bench bench("sum");
    const Run run = bench.record_on(recording_is_wrong ? "faulty" : "interp");
    const BisectReport report = bisect(run, {}, bench.host);
    check_only_difference(report, rare + 1, "sum", recording_is_wrong ? wrong_sum : right_sum,
                          recording_is_wrong ? right_sum : wrong_sum);
    CHECK(report.divergence->state.listed[0].source.text() == "top.v:2");
    CHECK(report.guarantee == Guarantee::first_in_interval);
    REQUIRE(report.observable);
    CHECK(report.observable->cycle.value == 900);
    CHECK(report.observable->outputs.at(0).name == "out");
}

TEST_CASE("Bisect names a fault that lasts one cycle, in the instance that meets it first") {
    Bench bench("blip");
    const BisectReport report = bisect(bench.record_on("faulty", 3), {}, bench.host);
    check_only_difference(report, rare + 1 - 2, "blip", rare ^ 4, rare);
    CHECK(report.divergence->instance == 2);
    CHECK_FALSE(report.observable);
}

TEST_CASE("A fault that a tracking build hides is still found, with a weaker guarantee") {
    Bench bench("sum");
    bench.model->hides_when_tracked = true;
    const BisectReport report = bisect(bench.record_on("faulty"), {}, bench.host);
    check_only_difference(report, rare + 1, "sum", wrong_sum, right_sum);
    CHECK(report.guarantee == Guarantee::edge);
}

TEST_CASE("Without the backend that recorded a run, bisect gives the interval") {
    Bench bench("sum");
    const Run run = bench.record_on("faulty");
    bench.model->available = false;
    const BisectReport report = bisect(run, {}, bench.host);
    check_only_difference(report, 896, "sum", sum_below(896) + wrong_sum - right_sum, sum_below(896));
    CHECK(report.guarantee == Guarantee::interval);
    CHECK(report.divergence->interval_from.value == 768);
    REQUIRE(report.obstacle);
    CHECK(report.obstacle->kind == Obstacle::Kind::elsewhere);
}

TEST_CASE("A side that does not repeat its fault is not reproducible") {
    const bool recording_is_wrong = GENERATE(true, false);
    Bench bench("sum");
    bench.model->faulty_engines_left = 1;
    const BisectReport report = bisect(bench.record_on(recording_is_wrong ? "faulty" : "interp"), {}, bench.host);
    CHECK(report.guarantee == Guarantee::interval);
    REQUIRE(report.obstacle);
    CHECK(report.obstacle->kind == Obstacle::Kind::not_reproducible);
    CHECK(report.obstacle->side == (recording_is_wrong ? 'a' : 'b'));
}

TEST_CASE("The interpreter stands in for a sound backend that is missing") {
    Bench bench("sum");
    const Run honest = bench.record_on("interp");
    const std::filesystem::path path = bench.folder.path() / "foreign";
    {
        RunWriter writer(File::create(path, false), honest.file().setup(), "", bench.model->layout());
        writer.add(Stretch{.interval = 128, .backend = "hip"});
        for (const Checkpoint& checkpoint : honest.file().checkpoints()) writer.add(honest.images(checkpoint, 0, 1));
        writer.commit();
    }
    const BisectReport report = bisect(Run(File::open_to_read(path), bench.model), {.backend = "faulty"}, bench.host);
    check_only_difference(report, rare + 1, "sum", right_sum, wrong_sum);
    CHECK_FALSE(report.obstacle);
}

TEST_CASE("A fault that heals unseen needs an exhaustive search") {
    Bench bench("unread");
    const Run run = bench.record_on("faulty");
    CHECK_FALSE(bisect(run, {}, bench.host).divergence);
    const BisectReport report = bisect(run, {.exhaustive = true}, bench.host);
    check_only_difference(report, rare + 1, "unread", (2 * rare) ^ 4, 2 * rare);
    CHECK(report.guarantee == Guarantee::every_cycle);
    CHECK(report.divergence->healing->cycle == Cycle{rare + 2});
}

TEST_CASE("Two runs that differ by their backends alone are re-executed on those") {
    Bench bench("sum");
    const BisectReport report = bisect(bench.record_on("interp"), bench.record_on("faulty"), {}, bench.host);
    check_only_difference(report, rare + 1, "sum", right_sum, wrong_sum);
    REQUIRE(report.observable);
    CHECK(report.observable->cycle.value == 900);
}

TEST_CASE("Verify finds the first bad interval with cohorts of any width") {
    Bench bench("blip");
    const Run run = bench.record_on("interp", 12);
    for (const std::uint32_t lanes : {1, 5, 12, 31, 1000}) {
        CAPTURE(lanes);
        const Verification bad = verify(run, {.backend = "faulty", .most_lanes = lanes}, bench.host);
        REQUIRE(bad.mismatch);
        // Instance 10 is the first that meets the fault before cycle 768.
        CHECK(bad.mismatch->to.value == 768);
        CHECK(bad.mismatch->instance == 10);
        CHECK(bad.intervals == 5);
    }
    const Verification good = verify(run, {.backend = "interp", .most_lanes = 5}, bench.host);
    CHECK_FALSE(good.mismatch);
    CHECK(good.intervals == 8);
}

TEST_CASE("Verify notices a stored ring entry that the run did not make") {
    Bench bench("");
    const Run honest = bench.record_on("interp");
    const std::filesystem::path path = bench.folder.path() / "padded";
    RunWriter writer(File::create(path, false), honest.file().setup(), "", bench.model->layout());
    writer.add(honest.file().stretches().front());
    for (const Checkpoint& checkpoint : honest.file().checkpoints()) {
        RingEntries entries;
        if (checkpoint.cycle == Cycle{384}) entries.append({.cycle = {300}});
        writer.add(entries);
        writer.add(honest.images(checkpoint, 0, 1));
    }
    writer.commit();

    const Verification result = verify(Run(File::open_to_read(path), bench.model), {}, bench.host);
    REQUIRE(result.mismatch);
    CHECK(result.mismatch->from.value == 256);
    CHECK(result.mismatch->recorded == result.mismatch->computed);
}
