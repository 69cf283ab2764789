#include "frontend/verilog/prepare/parsed_design.hpp"

#include "frontend/verilog/prepare/carriage_returns.hpp"
#include "frontend/verilog/prepare/peer_functions.hpp"
#include "frontend/verilog/prepare/reply_cache.hpp"
#include "frontend/verilog/prepare/syntax_leniency.hpp"
#include "support/error.hpp"
#include "support/text/input_file.hpp"

#include <set>
#include <slang/ast/symbols/CompilationUnitSymbols.h>
#include <slang/ast/symbols/InstanceSymbols.h>
#include <slang/ast/symbols/ParameterSymbols.h>
#include <slang/diagnostics/CompilationDiags.h>
#include <slang/diagnostics/DiagnosticEngine.h>
#include <slang/diagnostics/PreprocessorDiags.h>

#include <slang/driver/SourceLoader.h>
#include <slang/parsing/Parser.h>
#include <slang/parsing/Preprocessor.h>
#include <slang/syntax/SyntaxTree.h>
#include <slang/syntax/SyntaxVisitor.h>

namespace replay {

std::string_view frontend_source(std::string_view file_name);

namespace {

namespace fs = std::filesystem;

constexpr std::string_view slang_options =
    "--compat all -Werror=unknown-sys-name --timescale 1ns/1ns --threads 1 --max-constexpr-steps 100000000 "
    "--max-constexpr-depth 2000 --max-generate-steps 10000000 --error-limit 200";

/// Those of Verilog-XL that cell libraries still have. None changes what a simulation does.
constexpr std::array idle_directives{"accelerate",
                                     "noaccelerate",
                                     "autoexpand_vectornets",
                                     "expand_vectornets",
                                     "noexpand_vectornets",
                                     "enable_portfaults",
                                     "disable_portfaults",
                                     "suppress_faults",
                                     "nosuppress_faults",
                                     "remove_gatenames",
                                     "noremove_gatenames",
                                     "remove_netnames",
                                     "noremove_netnames",
                                     "protect",
                                     "endprotect",
                                     "verilog"};

std::vector<std::string> assignments(const std::map<std::string, std::string>& settings) {
    std::vector<std::string> all;
    for (const auto& [name, value] : settings) all.push_back(std::format("{}={}", name, value));
    return all;
}

bool has_assertion_control(std::string_view text) {
    constexpr std::string_view prefix = "$assert";
    const auto take = [&](std::string_view word) {
        text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
        const bool is_next = text.starts_with(word);
        if (is_next) text.remove_prefix(word.size());
        return is_next;
    };
    for (std::size_t at = 0; (at = text.find(prefix)) != std::string_view::npos;) {
        const bool is_comment =
            text.substr(0, at).substr(text.rfind('\n', at) + 1).find("//") != std::string_view::npos;
        text.remove_prefix(at + prefix.size());
        if (is_comment) continue;
        if (take("off") || take("on")
                ? take("(") && !take(")")
                : std::ranges::any_of(std::array{"control", "kill", "pass", "fail", "nonvac", "vac"}, take))
            return true;
    }
    return false;
}

} // namespace

ParsedDesign::ParsedDesign(Inputs inputs) : inputs_(std::move(inputs)) {
    // The driver only supplies the settings that accept what other simulators accept. It insists on having a file.
    driver_.addStandardArgs();
    driver_.sourceLoader.addBuffer(files_.assignText(""));
    if (!driver_.parseCommandLine("slang " + std::string(slang_options)) || !driver_.processOptions())
        throw Error("this version of slang does not take the options {}", slang_options);
    reads_carriage_returns = inputs_.sources.defines.contains("VERILATOR");
    tree_ = parse_with_fitting_keywords();
    note_names_in_use();
    root_names_ = inputs_.sources.top.empty() ? find_roots() : std::vector{inputs_.sources.top};
    elaborate();
    for (const slang::BufferID buffer : files_.getAllBuffers())
        controls_single_assertions_ |= has_assertion_control(files_.getSourceText(buffer));
}

/// A name means what is declared before it. Only a design that fails so may use names before their declarations.
void ParsedDesign::elaborate() {
    compilation_.reset();
    compilation_ = std::make_unique<ast::Compilation>(options());
    add_peer_functions(*compilation_);
    compilation_->addSyntaxTree(tree_);
    errors_.clear();
    note_errors(compilation_->getParseDiagnostics());
    if (!errors_.empty()) return;
    check_top();
    const auto tops = compilation_->getRoot().topInstances;
    try {
        note_errors(compilation_->getAllDiagnostics());
    } catch (const std::logic_error& fault) {
        errors_.emplace_back(tops.empty() ? slang::SourceLocation() : tops[0]->getDefinition().location,
                             std::format("slang failed on something within this module ({})", fault.what()));
        return;
    }
    if (!errors_.empty() && !std::exchange(looks_ahead_, true)) return elaborate();
    is_elaborated_ = !tops.empty() && !compilation_->hasFatalErrors();
}

void ParsedDesign::elaborate_again(FillParameters& fills) {
    fills.give_sizes(files_);
    elaborate();
}

void ParsedDesign::forget_tree() {
    compilation_.reset();
    tree_.reset();
}

std::span<const ast::InstanceSymbol* const> ParsedDesign::roots() const { return compilation_->getRoot().topInstances; }

/// The modules of libraries are there only to be instantiated.
std::vector<std::string> ParsedDesign::find_roots() {
    if (first_error(tree_->diagnostics()) != nullptr) return {};
    ast::Compilation probe(options());
    add_peer_functions(probe);
    probe.addSyntaxTree(tree_);
    std::set<fs::path> libraries;
    for (const fs::path& path : inputs_.library_files) libraries.insert(weakly_canonical(path));
    for (const fs::path& path : inputs_.sources.files) libraries.erase(weakly_canonical(path));
    std::vector<std::string> names;
    for (const ast::InstanceSymbol* root : probe.getRoot().topInstances) {
        slang::SourceLocation location = files_.getFullyExpandedLoc(root->getDefinition().location);
        while (files_.isIncludedFileLoc(location))
            location = files_.getFullyExpandedLoc(files_.getIncludedFrom(location.buffer()));
        if (location.buffer() != builtins_ && !libraries.contains(files_.getFullPath(location.buffer())))
            names.emplace_back(root->name);
    }
    // slang takes `part #1 one();` for a gate with a delay, and so finds no instance of that module.
    if (names.size() > 1)
        tree_->root().visit(slang::syntax::makeSyntaxVisitor(
            [&](auto& /*visitor*/, const slang::syntax::PrimitiveInstantiationSyntax& gate) {
                std::erase(names, gate.type.valueText());
            }));
    if (names.empty()) throw Error("the sources have no module that could be the top; name one with --top");
    return names;
}

std::vector<std::string> ParsedDesign::files_read() const {
    std::set<std::string> paths(inputs_.lists_read.begin(), inputs_.lists_read.end());
    for (const slang::BufferID buffer : files_.getAllBuffers()) paths.insert(files_.getFullPath(buffer).string());
    return {paths.begin(), paths.end()};
}

std::map<std::string, std::string> ParsedDesign::included_files() const {
    std::map<std::string, std::string> paths;
    for (const slang::BufferID buffer : files_.getAllBuffers())
        if (const fs::path& path = files_.getFullPath(buffer); path.is_absolute() && !given_names_.contains(path))
            paths.emplace(files_.getRawFileName(buffer), path);
    return paths;
}

/// slang names files from the current folder, and two directives can carry such names into the design.
void ParsedDesign::note_names_in_use() const {
    std::map<const char*, slang::BufferID> texts;
    for (const slang::BufferID buffer : files_.getAllBuffers())
        if (files_.isFileLoc({buffer, 0})) texts.emplace(files_.getSourceText(buffer).data(), buffer);
    const auto mentions = [&](std::string_view directive) {
        return std::ranges::any_of(texts, [&](const auto& text) {
            return files_.getSourceText(text.second).find(directive) != std::string_view::npos;
        });
    };
    if (mentions("`line")) note_current_folder();
    if (!mentions("`__FILE__")) return;
    for (const auto& [text, buffer] : texts)
        if (files_.getFullPath(buffer).is_absolute()) note_way_to(files_.getFullPath(buffer));
}

SourceLine ParsedDesign::place(slang::SourceLocation location) const {
    location = files_.getFullyExpandedLoc(location);
    const auto given = given_names_.find(files_.getFullPath(location.buffer()).native());
    const std::string_view name = files_.getFileName(location);
    const bool is_renamed = name != files_.getRawFileName(location.buffer()); // By a `line directive.
    return {given == given_names_.end() || is_renamed ? std::string(name) : given->second,
            static_cast<std::uint32_t>(files_.getLineNumber(location))};
}

slang::Bag ParsedDesign::options() const {
    const Sources& sources = inputs_.sources;
    constexpr auto edition = slang::LanguageVersion::v1800_2023;
    slang::parsing::PreprocessorOptions preprocessor;
    preprocessor.languageVersion = edition;
    preprocessor.predefineSource = "the defines";
    preprocessor.predefines = assignments(sources.defines);
    for (const char* directive : idle_directives)
        if (!sources.defines.contains(directive)) preprocessor.predefines.push_back(std::format("{}=", directive));
    preprocessor.additionalIncludePaths = sources.include_dirs;
    auto& folders = preprocessor.additionalIncludePaths;
    folders.insert(folders.end(), sources.library_dirs.begin(), sources.library_dirs.end());
    folders.emplace_back(".");

    auto compilation = driver_.createOptionBag().getOrDefault<ast::CompilationOptions>();
    compilation.languageVersion = edition;
    compilation.flags |= ast::CompilationFlags::IgnoreUninstantiatedModules;
    if (!looks_ahead_) compilation.flags &= ~ast::CompilationFlags::AllowUseBeforeDeclare;

    if (sources.host.driver == HostDriver::vpi) compilation.defaultTimeScale = slang::TimeScale::fromString("1ns/1ps");
    if (!sources.host.timescale.empty()) {
        compilation.defaultTimeScale = slang::TimeScale::fromString(sources.host.timescale);
        if (!compilation.defaultTimeScale)
            throw Error("'{}' is no timescale; give a unit and a precision, such as 1ns/1ps", sources.host.timescale);
    }
    compilation.topModules.insert(root_names_.begin(), root_names_.end());
    compilation.paramOverrides = assignments(sources.parameters);
    slang::Bag bag;
    // Each `else if` is a level, and generated code has thousands.
    bag.set(slang::parsing::ParserOptions{.maxRecursionDepth = 20'000, .languageVersion = edition});
    slang::parsing::LexerOptions lexer;
    lexer.languageVersion = edition;
    bag.set(lexer);
    bag.set(preprocessor);
    bag.set(compilation);
    return bag;
}

slang::SourceBuffer ParsedDesign::load(const fs::path& path) {
    check_input_text(path, {"an HDL file"});
    const auto buffer = files_.readSource(path);
    if (!buffer) throw Error("cannot read {}: {}", path.string(), buffer.error().message());
    given_names_.emplace(files_.getFullPath(buffer->id), path.string());
    return *buffer;
}

fs::path ParsedDesign::find_in_libraries(std::string_view module) const {
    for (const fs::path& folder : inputs_.sources.library_dirs) {
        for (const std::string& extension : inputs_.library_extensions) {
            fs::path path = folder / (std::string(module) + extension);
            note_look(path);
            if (is_regular_file(path)) return path;
        }
    }
    return {};
}

/// All files are one unit, so that a macro holds for those after it.
ParsedDesign::Tree ParsedDesign::parse() {
    std::vector<slang::SourceBuffer> buffers;
    std::set<fs::path> seen;
    for (const auto* paths : {&inputs_.sources.files, &inputs_.library_files}) {
        for (const fs::path& path : *paths) {
            const slang::SourceBuffer buffer = load(path);
            const fs::path& full = files_.getFullPath(buffer.id);
            if (!seen.insert(full).second) continue;
            const bool is_plain = std::ranges::count(plain_verilog_, full) != 0;
            if (is_plain) buffers.push_back(files_.assignText("`begin_keywords \"1364-2005\"\n"));
            buffers.push_back(buffer);
            if (is_plain) buffers.push_back(files_.assignText("`end_keywords\n"));
        }
    }
    const auto add_text = [&](const std::string& name, std::string_view text) {
        buffers.push_back(files_.assignText(text));
        given_names_.emplace(files_.getFullPath(buffers.back().id), name);
    };
    for (const auto& [name, text] : inputs_.sources.texts) add_text(name, text);
    add_text("builtins.sv", frontend_source("builtins.sv"));
    builtins_ = buffers.back().id;
    for (const char* name : {"properties.sv", "stochastic_queues.sv"}) add_text(name, frontend_source(name));

    // Files from library folders are found by reading each alone, and then join the unit.
    std::vector<Tree> trees{syntax::SyntaxTree::fromBuffers(buffers, files_, options())};
    const std::size_t listed = inputs_.library_files.size();
    const auto find = [&](std::string_view module) {
        const fs::path path = find_in_libraries(module);
        if (path.empty() || std::ranges::count(inputs_.library_files, path) != 0) return slang::SourceBuffer();
        inputs_.library_files.push_back(path);
        return load(path);
    };
    slang::driver::SourceLoader::loadTrees(trees, find, files_, options(), trees[0]->getDefinedMacros());
    return inputs_.library_files.size() == listed ? trees[0] : parse();
}

/// A .v file may use SystemVerilog, or use its keywords as names. It is read the way that gets further.
ParsedDesign::Tree ParsedDesign::parse_with_fitting_keywords() {
    const auto failure = [&](const Tree& tree) -> std::pair<fs::path, std::size_t> {
        const slang::Diagnostic* error = first_error(tree->diagnostics());
        if (error == nullptr) return {};
        slang::SourceLocation location = files_.getFullyExpandedLoc(error->location);
        while (files_.isIncludedFileLoc(location))
            location = files_.getFullyExpandedLoc(files_.getIncludedFrom(location.buffer()));
        return {files_.getFullPath(location.buffer()), location.offset()};
    };
    for (Tree tree = parse();;) {
        const auto [file, offset] = failure(tree);
        if (file.extension() != ".v" || std::ranges::count(plain_verilog_, file) != 0) return tree;
        plain_verilog_.push_back(file);
        Tree retried = parse();
        const auto [next_file, next_offset] = failure(retried);
        if (next_file == file && next_offset <= offset) return tree;
        tree = std::move(retried);
    }
}

void ParsedDesign::check_top() const {
    const Sources& sources = inputs_.sources;
    const ast::RootSymbol& root = compilation_->getRoot();
    if (!sources.top.empty() && compilation_->tryGetDefinition(sources.top, root).definition == nullptr)
        throw Error("the sources have no module named '{}'", sources.top);
    if (root.topInstances.empty()) return;
    for (const auto& [name, value] : sources.parameters) {
        const auto has_it = [&](const ast::InstanceSymbol* each) {
            const ast::Symbol* symbol = each->body.find(name);
            const auto* parameter = symbol == nullptr ? nullptr : symbol->as_if<ast::ParameterSymbol>();
            return parameter != nullptr && !parameter->isLocalParam();
        };
        if (std::ranges::none_of(roots(), has_it))
            throw Error("module '{}' has no parameter named '{}'", top().name, name);
    }
}

bool ParsedDesign::is_error(const slang::Diagnostic& diagnostic) const {
    if (is_harmless_syntax(diagnostic, files_)) return false;
    return driver_.diagEngine.getSeverity(diagnostic.code, diagnostic.location) >= slang::DiagnosticSeverity::Error;
}

const slang::Diagnostic* ParsedDesign::first_error(const slang::Diagnostics& diagnostics) const {
    const auto* first = std::ranges::find_if(diagnostics, std::bind_front(&ParsedDesign::is_error, this));
    return first == diagnostics.end() ? nullptr : first;
}

void ParsedDesign::note_errors(const slang::Diagnostics& diagnostics) {
    for (const slang::Diagnostic& error : diagnostics) {
        if (!is_error(error)) continue;
        const std::string message = driver_.diagEngine.formatMessage(error);
        const bool has_place = error.location != slang::SourceLocation::NoLocation;
        if (error.code == slang::diag::InvalidParamOverrideOpt || (has_place && is_on_command_line(error.location)))
            throw Error("in a parameter's value: {}; it is a Verilog constant, so put a string in double quotes",
                        message);
        const bool is_include = error.code == slang::diag::CouldNotOpenIncludeFile;
        errors_.emplace_back(error.location,
                             message + (is_include ? "; name its folder with -I, or in include_dirs" : ""));
    }
}

} // namespace replay
