#include "hosts/verilator/public_modules.hpp"

#include "hosts/verilator/cpp_text.hpp"
#include "support/files.hpp"

#include <ranges>
#include <set>
#include <sstream>

namespace replay::verilator {
namespace {

/// Tells which variables are public. It goes by the lines of the sources, and so may take in their neighbours.
class Marks {
public:
    Marks(const Job& job, const Netlist& netlist, std::span<const std::string> files) : marks_all_(job.all_are_public) {
        for (std::size_t i = 1; i < files.size(); ++i)
            if (std::filesystem::is_regular_file(files[i])) add_source(netlist.files[i], read_file(files[i]));
        for (const std::filesystem::path& file : job.control_files) add_controls(read_file(file));
    }

    bool are_any() const { return marks_all_ || !lines_.empty() || !patterns_.empty(); }

    bool has(const std::string& module, const std::string& name, const SourceLine& place) const {
        return marks_all_ || lines_.contains({place.file, place.line}) ||
               std::ranges::any_of(patterns_, [&](const auto& pattern) {
                   return glob_matches(pattern.first, module) && glob_matches(pattern.second, name);
               });
    }

private:
    void add_source(const std::string& file, std::string_view text) {
        std::uint32_t line = 1;
        std::size_t counted = 0;
        for (std::size_t at = 0; (at = text.find("verilator public", at)) != std::string_view::npos; ++at) {
            const std::string_view rest = text.substr(at + std::string_view("verilator public").size());
            if (rest.starts_with("_flat") || rest.starts_with("_off")) continue;
            line += static_cast<std::uint32_t>(std::count(&text[std::exchange(counted, at)], &text[at], '\n'));
            // The mark follows a declaration's name, or starts a stretch of them.
            const std::size_t start = text.find_last_of(",;", at) + 1;
            const std::size_t length = rest.starts_with("_on")       ? rest.find("verilator public_off")
                                       : rest.starts_with("_module") ? rest.find("endmodule")
                                                                     : 0;
            const auto lines_in = [](std::string_view part) {
                return static_cast<std::uint32_t>(std::ranges::count(part, '\n'));
            };
            const std::string_view before = text.substr(start, at - start);
            const std::uint32_t first = line - std::max(lines_in(before), 1U) + 1;
            for (std::uint32_t each = first; each <= line + lines_in(rest.substr(0, length)); ++each)
                lines_.emplace(file, each);
        }
    }

    /// All else in a control file is about lint, coverage or optimisation, or about what every signal has here.
    void add_controls(const std::string& text) {
        std::istringstream lines(text);
        for (std::string line, word; std::getline(lines, line);) {
            std::erase(line, '"');
            std::istringstream words(line);
            if (!(words >> word) || (word != "public" && word != "public_module")) continue;
            auto& [module, name] = patterns_.emplace_back("*", "*");
            while (words >> word)
                if (word == "-module" || word == "-var") words >> (word == "-var" ? name : module);
        }
    }

    bool marks_all_;
    std::set<std::pair<std::string, std::uint32_t>> lines_;
    std::vector<std::pair<std::string, std::string>> patterns_;
};

/// What a class needs for its members.
struct Members {
    std::string declarations;
    std::string initializers;
    std::set<std::string> classes; ///< That they name.
};

std::string_view below(std::string_view path, std::string_view scope) {
    return path.substr(scope.empty() ? 0 : scope.size() + 1);
}

} // namespace

PublicModules write_public_modules(const Job& job, const Netlist& netlist, std::span<const std::string> files,
                                   const SignalTable& table, std::span<const HarnessVariable> variables) {
    const Marks marks(job, netlist, files);
    if (!marks.are_any()) return {};
    std::map<std::string_view, const Scope*> scopes;
    for (const Scope& scope : netlist.scopes) scopes.emplace(scope.path, &scope);
    const auto owner_of = [&](std::string_view path) -> const Scope& {
        do path = path.substr(0, path.find('.') == std::string_view::npos ? 0 : path.rfind('.'));
        while (!scopes.contains(path));
        return *scopes.at(path);
    };

    std::map<std::string_view, Members, std::greater<>> instances; // Each comes before the one round it.
    for (const HarnessVariable& variable : variables) {
        const Scope& scope = owner_of(variable.name);
        const std::string own(below(variable.name, scope.path));
        if (!marks.has(scope.module, own, table.signals[variable.signals[0]].source)) continue;
        Members& members = instances[scope.path];
        members.declarations += std::format("    {}& {};\n", cpp_type(variable), cpp_path(own));
        members.initializers += std::format(
            "\n    , {0}(*static_cast<{1}*>(model.replay_expose((path + {2}).c_str(), sizeof({1}), false)->bytes))",
            cpp_path(own), cpp_type(variable), cpp_string(own));
    }

    PublicModules result;
    std::map<std::string, std::map<std::string, std::string>> classes; // By module and then by members.
    for (const auto& [path, members] : instances) {
        const std::string header = std::format("{}_{}", job.prefix, cpp_name(scopes.at(path)->module));
        std::map<std::string, std::string>& variants = classes[header];
        const auto [variant, added] =
            variants.try_emplace(members.declarations + members.initializers,
                                 variants.empty() ? header : std::format("{}__{}", header, variants.size() + 1));
        const std::string& name = variant->second;
        if (added) {
            std::string& text = result.headers[header];
            if (text.empty()) {
                text =
                    std::format("extern bool {0}__is_included;\n#ifndef REPLAY_IN_MODEL\n__attribute__((init_priority("
                                "200))) static const replay_verilator::Inclusion {0}__inclusion({0}__is_included);\n"
                                "#endif\n",
                                header);
                result.definitions += std::format("bool {}__is_included;\n", header);
            }
            for (const std::string& other : members.classes) text += std::format("class {};\n", other);
            text += std::format("\nclass {0} {{\n    std::vector<std::shared_ptr<void>> replay_parts;\n\npublic:\n{1}\n"
                                "    static {0}* replay_make(VerilatedModel& model, const std::string& path,\n"
                                "        std::vector<std::shared_ptr<void>>& owner);\n"
                                "    {0}(VerilatedModel& model, const std::string& path);\n}};\n",
                                name, members.declarations);
            result.definitions +=
                std::format("\n{0}::{0}(VerilatedModel& model, const std::string& path)\n    : replay_parts(){1} {{}}\n"
                            "{0}* {0}::replay_make(VerilatedModel& model, const std::string& path,\n"
                            "        std::vector<std::shared_ptr<void>>& owner) {{\n"
                            "    if (!{2}__is_included) return nullptr;\n"
                            "    owner.push_back(std::make_shared<{0}>(model, path));\n"
                            "    return static_cast<{0}*>(owner.back().get());\n}}\n",
                            name, members.initializers, header);
        }
        if (path.empty()) {
            result.top_class = name;
            break;
        }
        const Scope& parent = owner_of(path);
        const std::string own(below(path, parent.path));
        Members& outer = instances[parent.path];
        outer.classes.insert(name);
        outer.declarations += std::format("    {}* const {};\n", name, cpp_path(own));
        outer.initializers += std::format("\n    , {}({}::replay_make(model, path + {}, replay_parts))", cpp_path(own),
                                          name, cpp_string(own + '.'));
    }
    return result;
}

} // namespace replay::verilator
