#include "models/kernel/values.hpp"
#include "state/image/arrays.hpp"
#include "state/image/npy.hpp"
#include "support/text/spelling.hpp"

#include <algorithm>

namespace replay::kernel_model {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> changing_names{"cycle", "seed", "instance"};

template <typename Items, typename Name>
std::string suggest(std::string_view wrong, const Items& items, const Name& name_of) {
    std::vector<std::string_view> names;
    for (const auto& item : items) names.emplace_back(name_of(item));
    return suggestion(wrong, names);
}

std::string name_in(const Setting& table) {
    const Setting& name = table.at("name");
    if (!is_identifier(name.text()))
        name.fail("the name '{}' must be letters, digits and underscores, and start with no digit", name.text());
    return name.text();
}

void append_text(std::string& text, const Argument& argument) {
    text += std::format("({} {} {:a}", static_cast<int>(argument.kind), argument.whole, argument.real);
    for (const Argument& item : argument.items) append_text(text, item);
    text += ')';
}

/// All that the file says of what is computed, however it is written.
Digest digest_of(const Outline& outline, const Recipe& recipe) {
    std::string text = std::format("{} {}\n", recipe.warp_size, recipe.init_steps);
    for (const auto& [name, value] : recipe.source.defines) text += std::format("define {} {}\n", name, value);
    for (const Region& region : outline.regions)
        text += std::format("region {} {} {}\n", region.array.name, array_text(region.array), region.scratch);
    for (std::size_t i = 0; i < outline.rings.size(); ++i) {
        const Ring& ring = outline.rings[i];
        text += std::format("ring {} {} {} {} {}", ring.name, ring.region, ring.printed, recipe.logging[i].every,
                            recipe.logging[i].count.value_or(UINT32_MAX));
        for (const std::string& field : ring.fields) text += " " + field;
    }
    for (const Constant& constant : recipe.constants) append_text(text += "\n" + constant.variable, constant.value);
    for (const Step& step : recipe.steps) {
        text +=
            std::format("\n{} {} {} {}", static_cast<int>(step.kind), step.kernel, step.every, step.shape.shared_bytes);
        for (std::size_t axis = 0; axis < 3; ++axis)
            text += std::format(" {}x{}", step.shape.blocks.at(axis), step.shape.threads.at(axis));
        for (const std::uint32_t region : step.regions) text += std::format(" {}", region);
        for (const Argument& argument : step.arguments) append_text(text, argument);
    }
    return Digest::of(text);
}

class Reader {
public:
    explicit Reader(const Setting& top) : top_(top) {}

    Description read(const fs::path& file) {
        top_.allow({"model", "parameters", "constants", "region", "init", "launch", "ring"});
        outline_.parts.push_back({.name = file.filename().string()});
        recipe_.file = file;
        read_parameters();
        read_model(top_.at("model"));
        for (const Setting& region : top_.items("region")) read_region(region);
        require_state();
        for (const Setting& step : top_.items("init")) read_step(step, 0);
        recipe_.init_steps = recipe_.steps.size();
        for (const Setting& step : top_.items("launch")) read_step(step, recipe_.init_steps);
        if (recipe_.steps.size() == recipe_.init_steps) top_.fail("a model needs a [[launch]], to make its cycle");
        for (const Setting& ring : top_.items("ring")) read_ring(ring);
        if (const Setting* constants = top_.find("constants")) {
            for (const Setting& constant : constants->members()) read_constant(constant);
        }
        for (const Step& step : std::span(recipe_.steps).subspan(recipe_.init_steps)) {
            for (const std::uint32_t region : step.regions)
                outline_.cycle_words += step.kind == Step::Kind::swap ? 0 : array_of(region).words() / step.every;
        }
        outline_.parts[0].digest = digest_of(outline_, recipe_);
        return {.outline = std::move(outline_), .recipe = std::make_shared<Recipe>(std::move(recipe_))};
    }

private:
    const Element& array_of(std::uint32_t region) const { return outline_.regions[region].array; }

    void require_new_name(const Setting& where, const std::string& name) const {
        if (std::ranges::count(changing_names, name) > 0)
            where.fail("'{}' is the name of an argument that the run gives; choose another", name);
        if (parameters_.has(name) || find_region(name)) where.fail("a region or parameter is named '{}' already", name);
    }

    void read_parameters() {
        const Setting* table = top_.find("parameters");
        if (table == nullptr) return;
        for (const Setting& parameter : table->members()) {
            require_new_name(parameter, parameter.key);
            parameters_.add(parameter);
        }
    }

    void read_model(const Setting& model) {
        model.allow({"source", "include_dirs", "defines", "float", "warp_size"});
        if (const Setting* mode = model.find("float")) {
            const auto* const found = std::ranges::find(arithmetic_names, keyword_of(*mode));
            if (found == arithmetic_names.end())
                mode->fail(R"('float' must be "strict", "contract" or "fast", not '{}')", mode->text());
            outline_.arithmetic = static_cast<Arithmetic>(found - arithmetic_names.begin());
        }
        if (const Setting* size = model.find("warp_size")) {
            if (size->number != 32 && size->number != 64) size->fail("'warp_size' must be 32 or 64");
            recipe_.warp_size = static_cast<std::uint32_t>(size->number);
        }
        if (const Setting* defines = model.find("defines")) {
            for (const Setting& define : defines->members()) read_define(define);
        }
        if (const Setting* table = top_.find("parameters")) {
            for (const Setting& parameter : table->members()) parameters_.number(parameter);
        }
        std::vector<fs::path> folders;
        for (const Setting& folder : model.items("include_dirs")) folders.push_back(folder.path());
        const Setting& source = model.at("source");
        const fs::path path = source.path();
        try {
            const auto defines = std::move(recipe_.source.defines);
            recipe_.source = read_source(path, folders, source.on_read);
            recipe_.source.defines = defines;
        } catch (const Error& cause) {
            source.fail("{}", cause.what());
        }
        for (const Source::File& file : recipe_.source.files)
            outline_.parts.push_back({fs::path(file.name).filename().string(), Digest::of(file.text)});
        if (recipe_.warp_size == 0 && !recipe_.source.is_hip) recipe_.warp_size = 32;
        code_ = device_code(recipe_.source, Platform::cuda, {});
    }

    void read_define(const Setting& define) {
        if (!is_identifier(define.key)) define.fail("'{}' is not the name of a macro", define.key);
        if (define.kind == Setting::Kind::list || define.kind == Setting::Kind::table ||
            define.kind == Setting::Kind::date || define.literal.find_first_of("\r\n") != std::string::npos ||
            define.literal.ends_with('\\'))
            define.fail("the macro {} must be a number, or one line of text", define.key);
        recipe_.source.defines.emplace_back(define.key, define.literal);
        if (define.kind == Setting::Kind::text) return;
        require_new_name(define, define.key);
        parameters_.add(define);
    }

    void read_region(const Setting& table) {
        table.allow({"name", "type", "shape", "scratch", "file"});
        const std::string name = name_in(table);
        require_new_name(table.at("name"), name);
        Region region{.scratch = table.boolean_or("scratch", false)};
        Recipe::Storage storage;
        const Setting* file = table.find("file");
        if (file == nullptr || table.find("type") != nullptr || table.find("shape") != nullptr)
            region.array = declared_array(table);
        if (file != nullptr) {
            if (region.scratch) file->fail("a scratch region takes no file, since it holds nothing between cycles");
            NpyArray npy = array_in(*file, region.array);
            region.array = std::move(npy.array);
            storage.initial = std::move(npy.words);
            outline_.parts.push_back(array_part(file->path(), name, storage.initial));
        }
        region.array.name = name;
        region.array.source = table.place;
        if (const auto found = code_.variables.find(name); found != code_.variables.end())
            storage.variable = found->second.qualified;
        outline_.regions.push_back(std::move(region));
        recipe_.storage.push_back(std::move(storage));
    }

    Element declared_array(const Setting& table) const {
        auto [array, components] = type_of(table.at("type"));
        for (const Setting& extent : table.at("shape").items())
            array.shape.push_back(parameters_.count(extent, 1, most_image_words * sizeof(Word)));
        if (components > 1 || array.shape.empty()) array.shape.push_back(components);
        if (array.shape.size() > most_axes) table.at("shape").fail("a region has at most {} axes", most_axes);
        array.depth = 1;
        for (const std::uint64_t extent : array.shape) {
            if (extent > most_image_words * word_bits / array.width / array.depth)
                table.at("shape").fail("a region holds at most 8 GiB");
            array.depth *= extent;
        }
        return array;
    }

    static NpyArray array_in(const Setting& file, const Element& declared) {
        const std::string bytes = file.file_bytes({"an array", UINT64_MAX});
        NpyArray npy;
        try {
            npy = read_npy(bytes);
        } catch (const Error& cause) {
            file.fail("cannot read {}: {}", file.text(), cause.what());
        }
        if (npy.array.shape.size() > most_axes) file.fail("{} has over {} axes", file.text(), most_axes);
        if (declared.depth == 0 || array_text(declared) == array_text(npy.array)) return npy;
        file.fail("{} holds {}, and the region is {}{}", file.text(), array_text(npy.array), array_text(declared),
                  declared.shape == npy.array.shape ? "; save it with .astype('" + numpy_type(declared) + "')" : "");
    }

    void require_state() const {
        std::uint64_t words = 0;
        for (const Region& region : outline_.regions) words += region.scratch ? 0 : region.array.words();
        if (words == 0) top_.fail("a model needs a [[region]] that is not scratch, to hold its state");
        if (words > most_image_words) top_.fail("the regions that are not scratch hold over 8 GiB");
    }

    std::optional<std::uint32_t> find_region(std::string_view name) const {
        for (std::uint32_t i = 0; i < outline_.regions.size(); ++i) {
            if (array_of(i).name == name) return i;
        }
        return std::nullopt;
    }

    std::uint32_t region_named(const Setting& name) const {
        if (const std::optional<std::uint32_t> region = find_region(name.text())) return *region;
        name.fail("there is no region '{}'{}", name.text(),
                  suggest(name.text(), outline_.regions, [](const Region& one) -> auto& { return one.array.name; }));
    }

    Argument argument_of(const Setting& value) const {
        if (value.kind == Setting::Kind::list) {
            Argument list{.kind = Argument::Kind::list};
            for (const Setting& item : value.items()) list.items.push_back(argument_of(item));
            return list;
        }
        if (value.kind != Setting::Kind::text) return parameters_.number(value);
        if (const std::optional<std::uint32_t> region = find_region(value.literal))
            return {.kind = Argument::Kind::region, .whole = *region};
        if (value.literal == "cycle") return {.kind = Argument::Kind::cycle};
        if (value.literal == "seed") return {.kind = Argument::Kind::seed};
        if (value.literal == "instance") return {.kind = Argument::Kind::instance};
        std::vector<std::string_view> others(changing_names.begin(), changing_names.end());
        for (const Region& region : outline_.regions) others.push_back(region.array.name);
        return parameters_.number(value, others);
    }

    std::array<std::uint32_t, 3> extents_of(const Setting& value, std::array<std::uint32_t, 3> most) const {
        if (value.items().empty() || value.items().size() > 3) value.fail("'{}' has one to three extents", value.key);
        std::array<std::uint32_t, 3> extents{1, 1, 1};
        for (std::size_t axis = 0; axis < value.items().size(); ++axis)
            extents.at(axis) = static_cast<std::uint32_t>(parameters_.count(value.items()[axis], 1, most.at(axis)));
        return extents;
    }

    std::uint64_t every_of(const Setting& table) const {
        const Setting* every = table.find("every");
        return every == nullptr ? 1 : parameters_.count(*every, 1, std::uint64_t{1} << 50);
    }

    void read_kernel(const Setting& table, Step& step) const {
        const Setting& kernel = table.at("kernel");
        step.name = step.kernel = kernel.text();
        const std::string stem = step.kernel.substr(0, step.kernel.find('<'));
        const std::string name = stem.substr(stem.rfind(':') + 1);
        const auto is_allowed = [](unsigned char c) {
            return std::isalnum(c) != 0 || std::string_view("_:<>, -").find(c) != std::string_view::npos;
        };
        if (!is_identifier(name) || !std::ranges::all_of(step.kernel, is_allowed))
            kernel.fail(R"('{}' is not the name of a kernel, such as "step" or "fluid::step<float, 4>")", step.kernel);
        // A macro may make the name, and then the compiler decides.
        const std::string& text = recipe_.source.text;
        if (!code_.kernels.contains(name) && text.find(name) == text.npos && text.find("##") == text.npos)
            kernel.fail("{} has no kernel '{}'{}", recipe_.source.files[0].name, name,
                        suggest(name, code_.kernels, [](const auto& one) -> auto& { return one.first; }));

        step.shape.blocks = extents_of(table.at("grid"), {INT32_MAX, 65535, 65535});
        const auto [x, y, z] = step.shape.threads = extents_of(table.at("block"), {1024, 1024, 64});
        if (x * y * z > 1024) table.at("block").fail("a block has at most 1024 threads, not {}", x * y * z);
        if (const Setting* shared = table.find("shared"))
            step.shape.shared_bytes = static_cast<std::uint32_t>(parameters_.count(*shared, 0, 227 << 10));
        for (const Setting& value : table.items("args")) {
            for_each_leaf(step.arguments.emplace_back(argument_of(value)), [&](const Argument& leaf) {
                if (leaf.kind == Argument::Kind::region) step.regions.push_back(static_cast<std::uint32_t>(leaf.whole));
            });
        }
    }

    void read_transfer(const Setting& what, const Setting* to, Step& step) const {
        for (const Setting& name : what.items()) step.regions.push_back(region_named(name));
        if (to != nullptr) step.regions.push_back(region_named(*to));
        step.name = what.key;
        for (const std::uint32_t region : step.regions) step.name += " " + array_of(region).name;
        if (step.kind == Step::Kind::clear) return;
        if (step.regions.size() != 2 || step.regions[0] == step.regions[1])
            what.fail("a {} takes two regions", what.key);
        const Element& first = array_of(step.regions[0]);
        const Element& second = array_of(step.regions[1]);
        if (array_text(first) != array_text(second))
            what.fail("a {} takes regions that are alike, but {} is {} and {} is {}", what.key, first.name,
                      array_text(first), second.name, array_text(second));
        for (const std::uint32_t region : step.regions) {
            if (step.kind == Step::Kind::swap && !recipe_.storage[region].variable.empty())
                what.fail("{} is a variable of the source, which cannot be swapped", array_of(region).name);
        }
    }

    /// `first` is the first step of its list.
    void read_step(const Setting& table, std::size_t first) {
        table.allow({"name", "kernel", "grid", "block", "shared", "args", "every", "clear", "copy", "to", "swap"});
        Step step{.place = table.place, .every = every_of(table)};
        if (table.key == "init" && step.every != 1) table.fail("an [[init]] runs once, so it takes no 'every'");
        constexpr std::array kinds{"kernel", "clear", "copy", "swap"};
        const auto is_given = [&](const char* key) { return table.find(key) != nullptr; };
        if (std::ranges::count_if(kinds, is_given) != 1)
            table.fail("[[{}]] needs one of the keys 'kernel', 'clear', 'copy' and 'swap'", table.key);
        const auto* const kind = std::ranges::find_if(kinds, is_given);
        step.kind = static_cast<Step::Kind>(kind - kinds.begin());
        for (const std::string_view key : {"grid", "block", "shared", "args", "to"}) {
            if (table.find(key) != nullptr && step.kind != (key == "to" ? Step::Kind::copy : Step::Kind::kernel))
                table.at(key).fail("'{}' does not go with '{}'", key, *kind);
        }
        if (step.kind == Step::Kind::kernel)
            read_kernel(table, step);
        else
            read_transfer(table.at(*kind), step.kind == Step::Kind::copy ? &table.at("to") : nullptr, step);

        const std::string name = step.name = is_given("name") ? name_in(table) : step.name;
        for (int again = 2; std::ranges::count(std::span(recipe_.steps).subspan(first), step.name, &Step::name) > 0;)
            step.name = std::format("{} #{}", name, again++);
        recipe_.steps.push_back(std::move(step));
    }

    void read_ring(const Setting& table) {
        table.allow({"name", "region", "count", "fields", "every", "print"});
        Ring ring{.name = name_in(table),
                  .region = region_named(table.at("region")),
                  .printed = table.boolean_or("print", false)};
        if (std::ranges::count(outline_.rings, ring.name, &Ring::name) > 0)
            table.at("name").fail("a ring is named '{}' already", ring.name);
        const Element& array = array_of(ring.region);
        Recipe::Logging logging{.every = every_of(table)};
        if (const Setting* count = table.find("count")) {
            const Element& counter = array_of(*(logging.count = region_named(*count)));
            if (counter.depth != 1 || counter.numeric == Numeric::real)
                count->fail("the count must be one integer, but {} is {}", counter.name, array_text(counter));
        }
        constexpr std::uint64_t most_numbers = 4096;
        const std::uint64_t numbers = logging.count ? array.depth / array.shape[0] : array.depth;
        if (numbers > most_numbers)
            table.fail("an entry has at most {} numbers, not {}; `replay show -o` exports a large region", most_numbers,
                       numbers);
        for (const Setting& field : table.items("fields")) {
            if (!is_identifier(field.text()) || std::ranges::count(ring.fields, field.text()) > 0)
                field.fail("the field '{}' must be letters, digits and underscores, and unlike the others",
                           field.text());
            ring.fields.push_back(field.text());
        }
        if (table.find("fields") != nullptr && ring.fields.size() != numbers)
            table.at("fields").fail("an entry has {} numbers, and there are {} fields", numbers, ring.fields.size());
        while (ring.fields.size() < numbers)
            ring.fields.push_back(numbers == 1 ? array.name : std::format("{}_{}", array.name, ring.fields.size()));
        outline_.rings.push_back(std::move(ring));
        recipe_.logging.push_back(logging);
    }

    void read_constant(const Setting& value) {
        const auto found = code_.variables.find(value.key);
        if (found == code_.variables.end() || !found->second.is_constant)
            value.fail("{} has no __constant__ variable '{}' that is not const{}", recipe_.source.files[0].name,
                       value.key,
                       found != code_.variables.end()
                           ? "; a __device__ one must be a region"
                           : suggest(value.key, code_.variables, [](const auto& one) -> auto& { return one.first; }));
        if (find_region(value.key)) value.fail("{} is a region already", value.key);
        const Constant& constant =
            recipe_.constants.emplace_back(found->second.qualified, value.place, argument_of(value));
        for_each_leaf(constant.value, [&](const Argument& leaf) {
            const auto swaps_it = [&](const Step& step) {
                return step.kind == Step::Kind::swap && std::ranges::count(step.regions, leaf.whole) > 0;
            };
            if (leaf.kind > Argument::Kind::region ||
                (leaf.kind == Argument::Kind::region && std::ranges::any_of(recipe_.steps, swaps_it)))
                value.fail("a constant cannot hold the cycle, the seed, the instance or a region that is swapped");
        });
    }

    const Setting& top_;
    Parameters parameters_;
    DeviceCode code_;
    Outline outline_;
    Recipe recipe_;
};

} // namespace

void for_each_leaf(const Argument& argument, const std::function<void(const Argument&)>& visit) {
    if (argument.kind != Argument::Kind::list) return visit(argument);
    for (const Argument& item : argument.items) for_each_leaf(item, visit);
}

SourcePart array_part(const fs::path& file, const std::string& region, std::span<const Word> words) {
    return {file.filename().string(), Digest::of(region + Digest::of(as_bytes(words)).hex())};
}

std::optional<Description> read_description(const fs::path& file, const OnRead& on_read) {
    const Setting top = read_toml(file, on_read);
    const auto has = [&](const char* key) { return top.find(key) != nullptr; };
    if (has("design") || !(has("model") || has("region") || has("launch"))) return std::nullopt;
    return Reader(top).read(file);
}

} // namespace replay::kernel_model
