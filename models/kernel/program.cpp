#include "models/kernel/program.hpp"

#include "models/kernel/device/interface.hpp"
#include "models/kernel/habits.hpp"
#include "models/kernel/host_builds.hpp"
#include "runtime/backend_traits.hpp"
#include "state/image/arrays.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

namespace replay {

std::string_view kernel_model_source(std::string_view file_name);

namespace kernel_model {
namespace {

using Kind = Argument::Kind;

/// Stands for what is known only at a launch. The host finds it in the value's bytes, by its low word at least.
std::uint64_t placeholder(std::size_t leaf) { return 0x4a5e'ed17'4b7d'0000 + leaf; }

std::size_t leaves_in(const Argument& argument) {
    std::size_t leaves = 0;
    for_each_leaf(argument, [&](const Argument&) { ++leaves; });
    return leaves;
}

std::string initialiser(const Argument& argument, std::size_t& leaves) {
    if (argument.kind == Kind::list) {
        std::string text = "{";
        for (const Argument& item : argument.items) text += initialiser(item, leaves) + ", ";
        return text + "}";
    }
    const auto [kind, bits] = argument.kind == Kind::whole ? std::pair("whole", std::uint64_t(argument.whole))
                              : argument.kind == Kind::real
                                  ? std::pair("real", std::bit_cast<std::uint64_t>(argument.real))
                                  : std::pair("raw", placeholder(leaves));
    return std::format("replay_rt::replay_leaf{{replay_out + {}, replay_rt::replay_leaf::replay_{}, {}ull}}", ++leaves,
                       kind, bits);
}

std::string put_text(const Argument& argument, const std::string& type, unsigned most_bytes) {
    std::size_t leaves = 0;
    const std::string value = initialiser(argument, leaves);
    return std::format("replay_out = replay_rt::replay_put<{}>(replay_out, {}, replay_rt::replay_box<{}>{{{}}}); ",
                       most_bytes, leaves, type, value);
}

/// An initialiser of the argument's shape, with one more value in the list `longer`.
std::string trial_of(const Argument& argument, const Argument* longer = nullptr) {
    if (argument.kind != Kind::list) return "replay_any{}";
    std::string text = "{";
    for (const Argument& item : argument.items) text += trial_of(item, longer) + ",";
    return text + (&argument == longer ? "{}}" : "}");
}

void add_lists(const Argument& argument, bool skips_alike, std::vector<const Argument*>& lists) {
    if (argument.kind != Kind::list) return;
    lists.push_back(&argument);
    std::set<std::string> shapes;
    for (const Argument& item : argument.items) {
        if (!skips_alike || shapes.insert(trial_of(item)).second) add_lists(item, skips_alike, lists);
    }
}

/// C++ would make zero whatever a list leaves out. `trials` counts the lists of the whole program.
std::string require_whole_lists(const Argument& argument, const std::string& type, const SourceLine& place,
                                const std::string& what, std::size_t& trials) {
    // Each trial is as long as the argument, so one row of a large table stands for those of its shape.
    constexpr std::size_t most_trials = 64;
    std::vector<const Argument*> lists;
    add_lists(argument, false, lists);
    if (lists.size() > most_trials) {
        lists.clear();
        add_lists(argument, true, lists);
    }
    std::string text;
    for (const Argument* list : lists) {
        text += std::format(
            "{0}namespace replay_rt {{ template <typename replay_type> constexpr bool replay_is_short<{1}, "
            "replay_type, "
            "decltype(void(replay_box<replay_type>{{{2}}}))> = __is_aggregate(replay_type); }}\n"
            "{0}static_assert(!replay_rt::replay_is_short<{1}, {3}>, \"{4} needs more than the {5} in a list: give "
            "every member and entry, since only a constructor that is __device__ can fill them in\");\n",
            line_directive(place), trials++, trial_of(argument, list), type, what,
            list->items.size() == 1 ? "1 value" : std::format("{} values", list->items.size()));
    }
    return text;
}

unsigned type_code(const Element& array) { return static_cast<unsigned>(array.numeric) << 8 | array.width / 8; }

std::string describing_kernel(const Description& description) {
    const Recipe& recipe = *description.recipe;
    std::string types;
    std::string body;
    std::size_t trials = 0;
    for (std::size_t i = 0; i < recipe.steps.size(); ++i) {
        const Step& step = recipe.steps[i];
        if (step.kind != Step::Kind::kernel) continue;
        types += std::format("{0}typedef decltype(replay_rt::replay_parameters({1})) replay_launch_{2};\n"
                             "{0}static_assert(replay_launch_{2}::replay_count == {3}, "
                             "\"{1} does not take as many arguments as the {3} in 'args'\");\n",
                             line_directive(step.place), step.kernel, i, step.arguments.size());
        body += line_directive(step.place);
        for (std::size_t k = 0; k < step.arguments.size(); ++k) {
            const std::string type = std::format("replay_launch_{}::replay_at<{}>", i, k);
            types += require_whole_lists(step.arguments[k], type, step.place,
                                         std::format("argument {} of {}", k + 1, step.kernel), trials);
            body += put_text(step.arguments[k], type, replay_rt::most_parameter_bytes);
        }
        body += '\n';
    }
    for (const Constant& constant : recipe.constants) {
        const std::string type = std::format("decltype({})", constant.variable);
        types += require_whole_lists(constant.value, type, constant.place, constant.variable, trials);
        body += line_directive(constant.place) + put_text(constant.value, type, replay_rt::most_constant_bytes) + '\n';
    }
    for (std::size_t i = 0; i < recipe.storage.size(); ++i) {
        const Element& array = description.outline.regions[i].array;
        if (recipe.storage[i].variable.empty()) continue;
        if (array.depth * array.width % word_bits != 0)
            throw Error("{}: a variable that is a region must be a multiple of 4 bytes", array.source);
        types += std::format("{}static_assert(sizeof({}) == {}, \"the variable {} does not have the size of {}\");\n",
                             line_directive(array.source), recipe.storage[i].variable, array.words() * sizeof(Word),
                             array.name, array_text(array));
        types += std::format("{}static_assert(replay_rt::replay_holds<decltype({}), {}>, "
                             "\"the variable {} does not have the type of {}\");\n",
                             line_directive(array.source), recipe.storage[i].variable, type_code(array), array.name,
                             array_text(array));
    }
    return std::format("{}__global__ void replay_describe(unsigned* replay_out) {{\n{}}}\n", types, body);
}

std::vector<std::string> flags_for(Platform platform, Arithmetic arithmetic) {
    const bool is_fast = arithmetic == Arithmetic::fast;
    if (platform == Platform::cuda) {
        if (is_fast) return {"--use_fast_math"};
        return {"--ftz=false", "--prec-div=true", "--prec-sqrt=true"};
    }
    if (!is_fast && platform == Platform::hip)
        return {"-fhip-fp32-correctly-rounded-divide-sqrt", "-fno-gpu-flush-denormals-to-zero"};
    if (!is_fast) return {};
    if (platform == Platform::hip) return {"-ffast-math"};
    // With -ffast-math, loading the library would change how the whole process rounds.
    return {"-fassociative-math", "-freciprocal-math", "-fno-signed-zeros", "-fno-trapping-math"};
}

/// The toolkit's other headers for groups work only on cuda.
bool is_of_groups(const Source::Library& library) {
    const std::initializer_list<std::string_view> headers{"cooperative_groups.h", "cooperative_groups/reduce.h",
                                                          "cooperative_groups/scan.h", "hip/hip_cooperative_groups.h"};
    return std::ranges::count(headers, library.header) > 0;
}

/// What the host needs to know of each of the program's kernels. The helpers have no habits.
std::string habits_table(const Recipe& recipe, const GpuSource& program) {
    std::vector<unsigned> habits = habits_of(recipe.source, std::span(program.kernels).subspan(helpers));
    habits.insert(habits.begin(), helpers, 0);
    std::string text = "REPLAY_EXPORT const unsigned replay_habits[] = {";
    for (const unsigned one : habits) text += std::format("{}, ", one);
    return text + "};\n";
}

std::string type_words(unsigned type) {
    if ((type & 0xff00) == replay_rt::pointer_type) return "a pointer";
    return type_text(static_cast<Numeric>(type >> 8 & 0xff), 8 * (type & 0xff));
}

/// Empty if the leaf suits the type.
std::string objection(const Outline& outline, const Argument& leaf, unsigned type) {
    const unsigned kind = type & 0xff00;
    const unsigned bits = 8 * (type & 0xff);
    const auto but = [&](const std::string& given) {
        return std::format("is {}, but {} is wanted", given, type_words(type));
    };
    if (leaf.kind == Kind::region) {
        const Element& array = outline.regions[leaf.whole].array;
        const unsigned target = type >> 16;
        if (kind != replay_rt::pointer_type) return but("the region " + array.name);
        if (REPLAY_SUITS(target, type_code(array))) return {};
        return std::format("is the region {} of {}, but the pointer is to {}", array.name,
                           type_text(array.numeric, array.width), type_words(target));
    }
    if (kind == replay_rt::pointer_type) return leaf.kind == Kind::whole && leaf.whole == 0 ? "" : but("a number");
    if (leaf.kind == Kind::real) return kind == replay_rt::real_type ? "" : but(std::format("{:#}", leaf.real));
    if (leaf.kind != Kind::whole) return bits < 32 ? "needs 32 bits or more, but is given " + type_words(type) : "";
    if (kind == replay_rt::real_type) return {};
    const std::int64_t above = leaf.whole >> std::min(63U, kind == replay_rt::signed_type ? bits - 1 : bits);
    const bool fits = above == 0 || (above == -1 && kind == replay_rt::signed_type);
    return fits ? "" : but(std::to_string(leaf.whole));
}

/// `what` starts a message about it.
Value take_value(const Outline& outline, const Argument& argument, std::span<const Word>& words,
                 const std::string& what) {
    const std::span<const Word> types = words.subspan(1, leaves_in(argument));
    const auto* const bytes = reinterpret_cast<const char*>(types.data() + types.size());
    Value value{.bytes = {bytes, bytes + words[0]}};
    if (argument.kind != Kind::list && value.bytes.size() != (types[0] & 0xff))
        throw Error("{} is a struct or an array, so it needs a list of values", what);
    words = words.subspan(1 + types.size() + words_for(8 * value.bytes.size()));

    std::size_t number = 0;
    for_each_leaf(argument, [&](const Argument& leaf) {
        const auto mark = static_cast<Word>(placeholder(number));
        const unsigned type = types[number++];
        const std::string part = argument.kind == Kind::list ? std::format("{}, value {},", what, number) : what;
        if (const std::string reason = objection(outline, leaf, type); !reason.empty())
            throw Error("{} {}", part, reason);
        if (leaf.kind <= Kind::real) return;
        const std::size_t offset =
            std::string_view(bytes, value.bytes.size()).find({reinterpret_cast<const char*>(&mark), sizeof mark});
        if (offset == std::string_view::npos || offset + (type & 0xff) > value.bytes.size())
            throw Error("{} changes from launch to launch, so the struct must keep it as it is given", part);
        value.slots.push_back({leaf.kind, static_cast<std::uint32_t>(leaf.whole), offset, type});
    });
    return value;
}

} // namespace

Platform platform_of(std::string_view backend) {
    if (backend == "cpu" || backend == reversed_backend) return Platform::cpu;
    if (backend == "cuda") return Platform::cuda;
    if (backend == "hip") return Platform::hip;
    throw Error("the {} backend cannot run a model's own CUDA or HIP kernels; use cpu, cuda or hip", backend);
}

GpuSource program_for(const Description& description, Platform platform) {
    const Recipe& recipe = *description.recipe;
    GpuSource program{.kernels = {"replay_rt::replay_fill", "replay_rt::replay_copy", "replay_rt::replay_digest",
                                  "replay_rt::replay_find", "replay_rt::replay_mark", "replay_describe"},
                      .name = std::filesystem::path(recipe.source.files[0].name).filename().string(),
                      .flags = flags_for(platform, description.outline.arithmetic),
                      .fuses_floats = description.outline.arithmetic != Arithmetic::strict};
    for (const Step& step : recipe.steps) {
        if (step.kind == Step::Kind::kernel) program.kernels.push_back(step.kernel);
    }
    std::set<std::string> bound;
    const auto bind = [&](const std::string& variable) {
        if (variable.empty()) return;
        bound.insert(variable.substr(variable.rfind(':') + 1));
        program.variables.push_back(variable);
    };
    for (const Recipe::Storage& storage : recipe.storage) bind(storage.variable);
    for (const Constant& constant : recipe.constants) bind(constant.variable);

    if (platform == Platform::cuda) program.flags.emplace_back("-default-device");
    if (platform == Platform::cuda && !recipe.source.libraries.empty()) {
        const char* const home = std::getenv("CUDA_HOME");
        for (const char* folder : {"include", "include/cccl"})
            program.flags.push_back(std::format("-I{}/{}", home != nullptr ? home : "/usr/local/cuda", folder));
    }

    std::string& text = program.text;
    text = std::format("#define REPLAY_WARP {}\n#define REPLAY_IS_HIP {:d}\n", recipe.warp_size, recipe.source.is_hip);
    text += std::format("#define REPLAY_HAS_LIBRARIES {:d}\n", !recipe.source.libraries.empty());
    const auto add = [&](std::initializer_list<const char*> files) {
        for (const char* file : files)
            text.append(line_directive({std::format("<replay {}>", file), 1})).append(kernel_model_source(file));
    };
    if (platform == Platform::cpu) {
        add({"interface.hpp", "cpu.inc", "cpu_threads.inc"});
        program.headers[scheduler_header] = text;
        add({"cpu_maths.inc"});
    } else {
        add({"interface.hpp", "gpu.inc"});
    }
    for (const auto& [name, value] : recipe.source.defines) text += name == "NDEBUG" ? "#define REPLAY_NDEBUG\n" : "";
    add({"standard.inc", "helpers.inc"});
    if (std::ranges::any_of(recipe.source.libraries, is_of_groups)) add({"groups.inc"});
    for (const auto& [name, value] : recipe.source.defines) text += std::format("#define {} {}\n", name, value);
    std::string named;
    for (const std::string& kernel : program.kernels) named += kernel + '\n';
    for (const auto& [name, value] : recipe.source.defines) named += value + '\n';
    text += device_code(recipe.source, platform, bound, named).text + describing_kernel(description);
    if (platform == Platform::cpu) text += habits_table(recipe, program);
    return program;
}

void explain_compilation(const Description& description, Platform platform, const std::function<void()>& compile) {
    try {
        compile();
    } catch (const Error& error) {
        std::string text = error.what();
        for (const Source::Library& library : description.recipe->source.libraries) {
            if (is_of_groups(library)) {
                if (text.find("cooperative_groups") != text.npos)
                    text += std::format("\n{}: only cuda, with the toolkit's headers, has more of <{}> than the groups "
                                        "within a block",
                                        library.place, library.header);
                continue;
            }
            text += std::format("\n{}: <{}> {}", library.place, library.header,
                                platform == Platform::cuda  ? "is looked for in $CUDA_HOME/include"
                                : platform == Platform::cpu ? "is not available on cpu"
                                                            : "is not available on hip");
        }
        throw Error("{}", text);
    }
}

std::size_t described_words(const Recipe& recipe) {
    std::size_t words = 1;
    for (const Step& step : recipe.steps) {
        for (const Argument& argument : step.arguments)
            words += 1 + leaves_in(argument) + replay_rt::most_parameter_bytes / sizeof(Word);
    }
    for (const Constant& constant : recipe.constants)
        words += 1 + leaves_in(constant.value) + replay_rt::most_constant_bytes / sizeof(Word);
    return words;
}

Values described_values(const Description& description, std::span<const Word> words) {
    Values values;
    for (const Step& step : description.recipe->steps) {
        std::vector<Value>& arguments = values.arguments.emplace_back();
        for (const Argument& argument : step.arguments) {
            arguments.push_back(
                take_value(description.outline, argument, words,
                           std::format("{}: argument {} of {}", step.place, arguments.size() + 1, step.kernel)));
        }
    }
    for (const Constant& constant : description.recipe->constants) {
        values.constants.push_back(
            take_value(description.outline, constant.value, words, constant.place.text() + ": " + constant.variable));
    }
    return values;
}

} // namespace kernel_model
} // namespace replay
