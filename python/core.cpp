// replay_sim._core: the library's interface as it is, with the GIL released. The package makes it idiomatic.
#include "replay/replay.hpp"
#include "support/text/printable.hpp"

#include <chrono>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <utility>

namespace replay {
namespace {

namespace nb = nanobind;
using Path = std::filesystem::path;
using Paths = std::vector<Path>;
using Strings = std::vector<std::string>;
using Number = std::optional<std::uint64_t>;
using Part = std::pair<std::uint32_t, std::uint32_t>;

/// Messages quote users' files, which need not be UTF-8.
nb::object text(std::string_view message) {
    const std::string bytes = printable(message);
    return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace"));
}

/// Logs, prints, and runs signal handlers. An exception of theirs stops the work, and call() then raises it.
class PythonObserver : public Observer {
public:
    explicit PythonObserver(nb::handle output = {}) : output_(output) {}

    void note(const std::string& line) override { log("info", line); }
    void warn(const std::string& line) override { log("warning", line); }
    void chose_backend(const std::string& backend) override { note("backend: auto chose " + backend); }
    void error_output(std::string_view bytes) override {
        in_python([&] { nb::module_::import_("sys").attr("stderr").attr("write")(text(std::string(bytes))); });
    }

    void output(std::string_view bytes) override {
        in_python([&] { output_(nb::bytes(bytes.data(), bytes.size())); });
    }

    bool wants_stop() const override {
        if (const Clock::time_point now = Clock::now(); now > next_check_) {
            next_check_ = now + check_period;
            in_python([] {
                if (PyErr_CheckSignals() != 0) throw nb::python_error();
            });
        }
        return raised_ != nullptr;
    }

    template <typename Work>
    auto call(const Work& work) {
        next_check_ = Clock::now() + check_period;
        std::optional<decltype(work())> result;
        try {
            const nb::gil_scoped_release release;
            result.emplace(work());
        } catch (const std::runtime_error&) {
            if (!raised_) throw;
        }
        if (raised_) std::rethrow_exception(std::exchange(raised_, nullptr));
        return std::move(*result);
    }

private:
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::milliseconds check_period{50};

    template <typename Work>
    void in_python(const Work& work) const {
        const nb::gil_scoped_acquire acquire;
        try {
            work();
        } catch (const nb::python_error&) {
            if (!raised_) raised_ = std::current_exception();
        }
    }

    void log(const char* level, const std::string& line) const {
        in_python(
            [&] { nb::module_::import_("logging").attr("getLogger")("replay_sim").attr(level)("%s", text(line)); });
    }

    nb::handle output_;
    mutable Clock::time_point next_check_;
    mutable std::exception_ptr raised_;
};

template <typename Work>
auto released(const Work& work) {
    PythonObserver observer;
    return observer.call([&] { return work(observer); });
}

/// A Simulator that refuses a second call while one runs, from another thread or from its output.
class Bench {
public:
    template <typename Make>
    Bench(nb::object output, const Make& make) : output_(std::move(output)), observer_(output_) {
        simulator_ = observer_.call([&] { return make(observer_); });
    }

    Simulator& idle() {
        if (busy_) throw std::runtime_error("the simulator is in the middle of another call");
        if (!simulator_) throw std::runtime_error("the simulator has been closed");
        return *simulator_;
    }

    template <typename Work>
    auto call(const Work& work) {
        Simulator& simulator = idle();
        busy_ = true;
        const std::unique_ptr<bool, void (*)(bool*)> done(&busy_, [](bool* busy) { *busy = false; });
        return observer_.call([&] {
            if constexpr (std::is_void_v<decltype(work(simulator))>) {
                work(simulator);
                return simulator.running();
            } else {
                return work(simulator);
            }
        });
    }

    void close() {
        if (!simulator_) return;
        call([&](Simulator&) {
            std::optional<Simulator> closing = std::exchange(simulator_, {});
            closing->end_recording();
            closing->end_waveform();
            return true;
        });
    }

private:
    nb::object output_;
    PythonObserver observer_;
    std::optional<Simulator> simulator_;
    bool busy_ = false; ///< The GIL guards it.
};

nb::bytes bytes_of(const Values& values) {
    return nb::bytes(values.words.data(), values.words.size() * sizeof(std::uint32_t));
}

nb::list text_list(const Strings& lines) {
    nb::list list;
    for (const std::string& line : lines) list.append(text(line));
    return list;
}

nb::list endings_list(const std::vector<EndedInstances>& endings) {
    nb::list list;
    for (const EndedInstances& one : endings)
        list.append(nb::make_tuple(one.failed, text(one.reason), text(one.source), one.count, one.cycle, one.instance));
    return list;
}

nb::tuple bisection_tuple(const Recording::Bisection& found) {
    nb::list signals;
    for (const auto& one : found.signals)
        signals.append(nb::make_tuple(text(one.name), one.a, one.b, text(one.source), text(one.instance_source),
                                      text_list(one.members)));
    return nb::make_tuple(found.cycle, found.instance, signals, found.observable_cycle, text(found.cause),
                          text_list(found.caveats));
}

/// The members of Design::Arguments.
using Given = std::tuple<Strings, std::vector<std::pair<std::string, Path>>, std::string, Paths>;

Design::Arguments arguments_of(const Given& given) {
    const auto& [plusargs, loads, table, allowed] = given;
    return {plusargs, loads, table, allowed};
}

void bind_design(nb::module_& module) {
    module.def("is_whole_design", &Design::is_whole_design);
    nb::class_<Design>(module, "Design")
        .def_static("load",
                    [](const Path& file, const Given& given) {
                        return released(
                            [&](Observer& observer) { return Design::load(file, arguments_of(given), observer); });
                    })
        .def_static("compile",
                    [](const std::string& top, const Strings& clocks, const Paths& files, const Paths& lists,
                       const Paths& includes, const Paths& libraries, const std::map<std::string, std::string>& defines,
                       const std::map<std::string, std::string>& parameters, const Given& given) {
                        const Design::Hdl hdl{top, clocks, files, lists, includes, libraries, defines, parameters};
                        return released(
                            [&](Observer& observer) { return Design::compile(hdl, arguments_of(given), observer); });
                    })
        .def("with_arguments",
             [](const Design& design, const Given& given) {
                 return released([&](Observer& observer) { return design.with(arguments_of(given), observer); });
             })
        .def("save", &Design::save, nb::call_guard<nb::gil_scoped_release>())
        .def("fingerprint", &Design::fingerprint)
        .def("logic_digest", &Design::logic_digest, nb::call_guard<nb::gil_scoped_release>())
        .def("has_own_kernels", &Design::has_own_kernels)
        .def("warnings", [](const Design& design) { return text_list(design.warnings()); })
        .def("signals", &Design::signals)
        .def("inputs", &Design::inputs)
        .def("members_of", &Design::members_of)
        .def("type_of", [](const Design& design, std::string_view name) {
            const SignalType type = design.type_of(name);
            nb::dict enumerators;
            for (const auto& [label, value] : type.enumerators) enumerators[text(label)] = value;
            return nb::make_tuple(type.width, type.shape, static_cast<int>(type.kind), enumerators);
        });
}

void bind_state(nb::module_& module) {
    nb::class_<State>(module, "State")
        .def("cycle", &State::cycle)
        .def("first_instance", &State::first_instance)
        .def("instances", &State::instances)
        .def(
            "read",
            [](const State& state, std::string_view name, Number instance) {
                return bytes_of(released([&](Observer& observer) { return state.read(name, instance, observer); }));
            },
            nb::arg(), nb::arg().none())
        .def(
            "text",
            [](const State& state, std::string_view name, Number instance) {
                return text(released([&](Observer&) { return state.text(name, instance); }));
            },
            nb::arg(), nb::arg().none())
        .def("digest",
             [](const State& state) { return released([&](Observer& observer) { return state.digest(observer); }); });
}

void bind_simulator(nb::module_& module) {
    using Words = nb::ndarray<const std::uint32_t, nb::c_contig, nb::device::cpu>;
    const auto any = nb::arg();
    const auto optional = nb::arg().none();
    nb::class_<Bench>(module, "Simulator")
        .def_static(
            "start",
            [](const Design& design, const std::string& backend, std::uint32_t instances, std::uint64_t seed,
               const std::string& init, std::optional<Part> shard, nb::object output) {
                Simulator::Options options{.backend = backend, .instances = instances, .seed = seed, .init = init};
                if (shard) options.shard = Shard{shard->first, shard->second};
                return new Bench(std::move(output),
                                 [&](Observer& observer) { return Simulator(design, options, observer); });
            },
            any, any, any, any, any, optional, any)
        .def_static(
            "resume",
            [](const Path& file, const std::string& backend, const std::optional<Design>& design, nb::object output,
               const Paths& allowed) {
                return new Bench(std::move(output), [&](Observer& observer) {
                    return Simulator::resume(file, backend, design, observer, allowed);
                });
            },
            any, any, optional, any, any)
        .def("design", [](Bench& bench) { return bench.idle().design(); })
        .def("cycle", [](Bench& bench) { return bench.idle().cycle(); })
        .def("first_instance", [](Bench& bench) { return bench.idle().first_instance(); })
        .def("instances", [](Bench& bench) { return bench.idle().instances(); })
        .def("running", [](Bench& bench) { return bench.idle().running(); })
        .def("endings",
             [](Bench& bench) { return endings_list(bench.call([](Simulator& it) { return it.endings(); })); })
        .def("unfinished",
             [](Bench& bench) { return text_list(bench.call([](Simulator& it) { return it.unfinished(); })); })
        .def("step",
             [](Bench& bench, std::uint64_t cycles) { return bench.call([&](Simulator& it) { it.step(cycles); }); })
        .def(
            "read",
            [](Bench& bench, std::string_view name, Number instance) {
                return bytes_of(bench.call([&](Simulator& it) { return it.read(name, instance); }));
            },
            any, optional)
        .def(
            "set",
            [](Bench& bench, std::string_view name, std::uint64_t value, Number instance) {
                bench.idle().set(name, value, instance);
            },
            any, any, optional)
        .def(
            "write",
            [](Bench& bench, std::string_view name, const Words& words, Number instance) {
                bench.call([&](Simulator& it) { it.write(name, {words.data(), words.size()}, instance); });
            },
            any, any, optional)
        .def(
            "capture",
            [](Bench& bench, Number instance) {
                return bench.call([&](Simulator& it) { return it.capture(instance); });
            },
            optional)
        .def(
            "restore",
            [](Bench& bench, const State& state, Number instance) {
                return bench.call([&](Simulator& it) { instance ? it.restore(state, *instance) : it.restore(state); });
            },
            any, optional)
        .def("record", [](Bench& bench, const Path& file, std::uint64_t every,
                          bool replace) { bench.call([&](Simulator& it) { it.record(file, every, replace); }); })
        .def("end_recording", [](Bench& bench) { bench.call([](Simulator& it) { it.end_recording(); }); })
        .def(
            "write_waveform",
            [](Bench& bench, const Path& file, const Strings& names, Number instance) {
                bench.call([&](Simulator& it) { it.write_waveform(file, names, instance); });
            },
            any, any, optional)
        .def("end_waveform", [](Bench& bench) { bench.call([](Simulator& it) { it.end_waveform(); }); })
        .def("close", &Bench::close);
}

void bind_recording(nb::module_& module) {
    const auto any = nb::arg();
    const auto optional = nb::arg().none();
    nb::class_<Recording>(module, "Recording")
        .def_static(
            "open",
            [](const Path& file, const std::optional<Design>& design) {
                return released([&](Observer& observer) { return Recording(file, design, observer); });
            },
            any, optional)
        .def("design", [](const Recording& run) { return run.design(); })
        .def("first_cycle", &Recording::first_cycle)
        .def("last_cycle", &Recording::last_cycle)
        .def("first_instance", &Recording::first_instance)
        .def("instances", &Recording::instances)
        .def("checkpoints", &Recording::checkpoints, nb::call_guard<nb::gil_scoped_release>())
        .def("digest", &Recording::digest)
        .def("history", &Recording::history)
        .def("endings",
             [](const Recording& run) { return endings_list(released([&](Observer&) { return run.endings(); })); })
        .def(
            "log",
            [](const Recording& run, const std::string& ring, Number instance) {
                const std::string log = released([&](Observer& observer) { return run.log(ring, instance, observer); });
                return nb::bytes(log.data(), log.size());
            },
            any, optional)
        .def(
            "at",
            [](const Recording& run, std::uint64_t cycle, Number instance, const std::string& backend) {
                return released([&](Observer& observer) { return run.at(cycle, instance, backend, observer); });
            },
            any, optional, any)
        .def(
            "find",
            [](const Recording& run, const std::string& expression, Number from, Number to, Number instance, Part shard,
               const std::string& backend, bool all) {
                const Recording::Search search{expression, from, to, instance, {shard.first, shard.second}, backend};
                const auto matches = released([&](Observer& observer) {
                    std::vector<Recording::Found> found;
                    if (all)
                        run.find_all(search, [&](const Recording::Found& one) { found.push_back(one); }, observer);
                    else if (const std::optional<Recording::Found> first = run.find(search, observer))
                        found.push_back(*first);
                    return found;
                });
                nb::list list;
                for (const Recording::Found& one : matches)
                    list.append(nb::make_tuple(one.instance, one.first, one.last));
                return list;
            },
            any, optional, optional, optional, any, any, any)
        .def("verify",
             [](const Recording& run, Part shard, const std::string& backend) -> nb::object {
                 const auto found = released(
                     [&](Observer& observer) { return run.verify({shard.first, shard.second}, backend, observer); });
                 return found ? nb::object(nb::make_tuple(found->from, found->to, found->instance)) : nb::none();
             })
        .def(
            "bisect",
            [](const Recording& run, const Recording* other, const Design* design, const std::string& backend,
               bool exhaustive, const Strings& only, const Strings& ignore) {
                const Recording::BisectOptions options{backend, exhaustive, only, ignore};
                return bisection_tuple(released([&](Observer& observer) {
                    if (other != nullptr) return run.bisect(*other, options, observer);
                    return design != nullptr ? run.bisect(*design, options, observer) : run.bisect(options, observer);
                }));
            },
            optional, optional, any, any, any, any);
}

void bind(nb::module_& module) {
    PyObject* const error =
        PyErr_NewExceptionWithDoc("replay_sim.Error", "Its text names the cause.", nullptr, nullptr);
    module.attr("Error") = nb::handle(error);
    nb::register_exception_translator(
        [](const std::exception_ptr& thrown, void* type) {
            try {
                std::rethrow_exception(thrown);
            } catch (const nb::builtin_exception&) {
                throw;
            } catch (const std::runtime_error& failure) {
                PyErr_SetObject(static_cast<PyObject*>(type), text(failure.what()).ptr());
            }
        },
        error);
    nb::set_leak_warnings(false); // A traceback that outlives the module holds on to simulators.

    module.def("version", version);
    module.def("use_device", use_device);
    module.def("merge", [](const Paths& shards, const Path& file, bool replace) {
        released([&](Observer& observer) {
            merge(shards, file, replace, observer);
            return true;
        });
    });
    bind_design(module);
    bind_state(module);
    bind_simulator(module);
    bind_recording(module);
}

} // namespace
} // namespace replay

NB_MODULE(_core, module) { replay::bind(module); }
