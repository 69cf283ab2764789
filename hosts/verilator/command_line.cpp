#include "hosts/verilator/command_line.hpp"

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text/list_words.hpp"

#include <algorithm>
#include <charconv>

namespace replay::verilator {
namespace {

namespace fs = std::filesystem;

// Flags that steer only how Verilator optimises, what it reports, or what replay always does. A star ends a prefix.
constexpr std::string_view idle_flags =
    " W* O* fno-* fdfg-* fmerge-* debug debug-check no-debug-leak aslr no-aslr assert-case no-assert-case bbox-sys "
    "bbox-unsup decoration "
    "no-decoration flatten hierarchical no-fourstate pins-uint8 pins64 no-pins64 private prof-c prof-cfuncs "
    "public-flat-rw "
    "public-ignore public-params no-public-flat-rw quiet quiet-build quiet-exit quiet-stats relative-includes "
    "no-relative-includes report-unoptflat runtime-debug sched-zero-delay no-sched-zero-delay skip-identical "
    "no-skip-identical stats stats-vars no-std no-std-package no-std-waiver stop-fail sv trace-params no-trace-params "
    "trace-structs no-trace-structs unlimited-stack no-unlimited-stack waiver-multiline no-coverage no-vpi no-savable ";
constexpr std::string_view idle_flags_with_values =
    " assert-unroll-limit build-dep-bin comp-limit-* compiler constraint-array-limit converge-limit debugi* "
    "decorations "
    "default-language error-limit expand-limit func-recursion-depth gate-stmts hierarchical-threads if-depth "
    "inline-cfuncs inline-cfuncs-product inline-mult instr-count-dpi language localize-max-size max-num-width "
    "output-groups output-split output-split-cfuncs output-split-ctrace pins-bv preproc-token-limit public-depth "
    "reloop-limit replication-limit threads threads-dpi threads-max-mtasks trace-max-width trace-threads unroll-count "
    "unroll-limit unroll-stmts unused-regexp verilate-jobs ";
constexpr std::string_view refused_flags =
    " coverage* dump* E P emit-accessors fourstate gdb gdbbt generate-key json-only* l2-name lib-create libmap make "
    "main-top-name mod-prefix no-stop-fail no-trace-top pins-inout-enables pins-sc-* pipe-filter prof-exec prof-pgo "
    "protect-* rr savable sc timescale-override trace-coverage trace-saif valgrind vpi waiver-output work "
    "x-initial-edge xml-* ";

bool is_among(std::string_view flags, std::string_view name) {
    for (std::size_t size = 1; size <= name.size(); ++size)
        if (flags.find(std::format(" {}* ", name.substr(0, size))) != std::string_view::npos) return true;
    return flags.find(std::format(" {} ", name)) != std::string_view::npos;
}

class CommandLine {
public:
    Job read_all(const std::vector<std::string>& words) && {
        job_.sources.host = {.driver = HostDriver::harness, .timescale = "1ps/1ps"};
        for (const char* name : {"VERILATOR", "verilator", "verilator3", "SYSTEMVERILOG"})
            job_.sources.defines[name] = "1";
        read(words, {});
        job_.sources.defines[job_.has_timing ? "VERILATOR_TIMING" : no_timing_macro] = "1";
        if (!has_assertions_) job_.sources.defines[no_assert_macro] = "1";
        if (!job_.question.empty()) return std::move(job_);
        if (job_.goal == Job::Goal::none && (job_.is_executable || job_.builds)) job_.goal = Job::Goal::model;
        if (job_.goal == Job::Goal::none) throw Error("give --cc, --binary or --lint-only, to say what is to be made");
        for (const fs::path& name : hdl_names_) job_.sources.files.push_back(find_hdl(name));
        for (fs::path& name : job_.library_files) name = find_hdl(name);
        add_folder("."); // The current one comes last.
        if (job_.sources.files.empty() && job_.library_files.empty() && job_.verilates)
            throw Error("there are no Verilog files among the arguments");
        return std::move(job_);
    }

private:
    using Words = std::vector<std::string>;

    /// Paths start from `base`, which only -F sets.
    void read(const Words& words, const fs::path& base) {
        for (auto word = words.begin(); word != words.end(); ++word) {
            const std::string& flag = *word;
            const auto next = [&] {
                if (++word == words.end()) throw Error("{} needs a value", flag);
                return *word;
            };
            // Verilator takes -j with no number too.
            if ((flag == "-j" || flag == "--j") && (word + 1 == words.end() || std::isdigit(word[1][0]) == 0))
                job_.make_jobs = 0;
            else if (flag.starts_with('+'))
                plus_option(flag, base);
            else if (flag.starts_with('-'))
                option(flag, next, base);
            else if (!flag.empty())
                file(base / flag);
        }
    }

    void read_list(const fs::path& list, bool sets_base) {
        for (const fs::path& open : open_lists_)
            if (equivalent(open, list)) throw Error("{}: the file list includes itself", list.string());
        Words words;
        for (ListWord& word : read_list_words(list)) words.push_back(std::move(word.text));
        job_.lists.push_back(open_lists_.emplace_back(list));
        read(words, sets_base ? list.parent_path() : "");
        open_lists_.pop_back();
    }

    void file(const fs::path& path) {
        const auto is = [&](std::initializer_list<const char*> extensions) {
            return std::ranges::any_of(extensions, [&](const char* one) { return has_extension(path, one); });
        };
        // One that is not there may be meant from the folder of the makefile, or be made by another rule.
        const fs::path for_make = exists(path) ? absolute(path).lexically_normal() : path;
        if (is_c_source(path))
            job_.cpp_files.push_back(for_make);
        else if (is({".a", ".o", ".so"}))
            job_.linker_flags.push_back(for_make);
        else if (is({".vlt"}))
            job_.control_files.push_back(path);
        else if (!is({".h", ".hpp"}))
            hdl_names_.push_back(path);
    }

    /// A name needs neither its folder nor its extension.
    fs::path find_hdl(const fs::path& name) const {
        std::vector<fs::path> folders{""};
        folders.insert(folders.end(), job_.sources.library_dirs.begin(), job_.sources.library_dirs.end());
        Words endings{"", ".v", ".sv"};
        endings.insert(endings.end(), job_.extensions.begin(), job_.extensions.end());
        for (const fs::path& folder : folders)
            for (const std::string& ending : endings)
                if (fs::path path = (folder / name).concat(ending); exists(path) && !is_directory(path)) return path;
        throw Error("there is no file '{}', here or in a folder of -y or -I", name.string());
    }

    /// Verilator looks in each for both modules and include files.
    void add_folder(const fs::path& folder) { job_.sources.library_dirs.push_back(folder); }

    void plus_option(const std::string& word, const fs::path& base) {
        const std::string name = word.substr(0, word.find('+', 1));
        if (name == "+librescan" || name == "+notimingchecks" || (name.ends_with("ext") && name != "+libext")) return;
        if (name != "+incdir" && name != "+define" && name != "+libext")
            throw Error("{} is no option of Verilator's; a plusarg goes to the program that is built", word);
        for (const std::string& value : plus_values(word)) {
            if (name == "+incdir") add_folder(base / value);
            if (name == "+libext") job_.extensions.push_back(value);
            if (name == "+define") define(value);
        }
    }

    void define(const std::string& text) {
        const std::size_t equals = text.find('=');
        job_.sources.defines[text.substr(0, equals)] = equals == std::string::npos ? "" : text.substr(equals + 1);
    }

    void set_parameter(const std::string& flag, const std::string& text) {
        const std::size_t equals = text.find('=');
        if (equals == 0 || equals == std::string::npos) throw Error("{} needs NAME=VALUE", flag);
        job_.sources.parameters[text.substr(0, equals)] = text.substr(equals + 1);
    }

    static int number(const std::string& flag, const std::string& text) {
        int value = 0;
        const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
        if (failure != std::errc() || end != text.data() + text.size() || value < 0)
            throw Error("{} needs a number, unlike '{}'", flag, text);
        return value;
    }

    bool switch_option(const std::string& name) {
        const bool is_on = !name.starts_with("no");
        const std::string_view plain = std::string_view(name).substr(is_on ? 0 : name.starts_with("no-") ? 3 : 2);
        const std::map<std::string_view, bool*> switches{{"exe", &job_.is_executable},
                                                         {"main", &job_.has_main},
                                                         {"build", &job_.builds},
                                                         {"verilate", &job_.verilates},
                                                         {"MMD", &job_.writes_dependencies},
                                                         {"MP", &job_.writes_phony_targets},
                                                         {"public", &job_.all_are_public},
                                                         {"assert", &has_assertions_},
                                                         {"autoflush", &job_.flushes},
                                                         {"trace", &job_.traces_vcd},
                                                         {"trace-vcd", &job_.traces_vcd},
                                                         {"trace-fst", &job_.traces_fst},
                                                         {"trace-underscore", &job_.traces_underscores}};
        if (const auto found = switches.find(plain); found != switches.end()) return *found->second = is_on, true;
        if (plain == "timing") return job_.has_timing = is_on, is_timing_given_ = true;
        if (name == "binary") {
            job_.is_executable = job_.has_main = job_.builds = true;
            if (!is_timing_given_) job_.has_timing = true;
        }
        if (name == "binary" || name == "cc") return job_.goal = std::max(job_.goal, Job::Goal::model), true;
        if (name == "lint-only") return job_.goal = Job::Goal::lint, true;
        if (name == "dpi-hdr-only") return job_.goal = Job::Goal::dpi_header, true;
        return false;
    }

    bool valued_option(const std::string& flag, const std::string& name, const std::function<std::string()>& next,
                       const fs::path& base) {
        const auto add_to = [&](Words& words) { return [&] { words.push_back(next()); }; };
        const auto set_number = [&](auto& value) { return [&] { value = number(flag, next()); }; };
        const auto set_top = [&] { job_.sources.top = next(); };
        const auto ask = [&] { job_.question = {"--" + name, next()}; };
        const auto set_unknowns = [&] {
            const std::string value = next();
            if (value != "0" && value != "fast" && value != "unique") refuse(flag + ' ' + value);
            if (name == "x-initial") job_.starts_at_zero = value != "unique";
        };
        const std::map<std::string_view, std::function<void()>> options{
            {"f", [&] { read_list(base / next(), false); }},
            {"F", [&] { read_list(base / next(), true); }},
            {"v", [&] { job_.library_files.push_back(base / next()); }},
            {"y", [&] { add_folder(base / next()); }},
            {"FI", [&] { hdl_names_.insert(hdl_names_.begin() + forced_includes_++, base / next()); }},
            {"top", set_top},
            {"top-module", set_top},
            {"timescale", [&] { std::erase(job_.sources.host.timescale = next(), ' '); }},
            {"Mdir", [&] { job_.folder = next(); }},
            {"prefix", [&] { job_.prefix = next(); }},
            {"o", [&] { job_.executable = next(); }},
            {"CFLAGS", add_to(job_.compiler_flags)},
            {"LDFLAGS", add_to(job_.linker_flags)},
            {"MAKEFLAGS", add_to(job_.make_flags)},
            {"compiler-include", [&] { job_.compiler_flags.push_back("-include " + next()); }},
            {"j", set_number(job_.make_jobs)},
            {"build-jobs", set_number(job_.make_jobs)},
            {"trace-depth", set_number(job_.trace_depth)},
            {"trace-max-array", set_number(job_.trace_max_array)},
            {"x-assign", set_unknowns},
            {"x-initial", set_unknowns},
            {"getenv", ask},
            {"get-supported", ask}};
        const auto found = options.find(name);
        if (found != options.end()) found->second();
        return found != options.end();
    }

    [[noreturn]] static void refuse(const std::string& flag) {
        throw Error("{} is not supported; leave it out, or use Verilator for that", flag);
    }

    void option(const std::string& flag, const std::function<std::string()>& next, const fs::path& base) {
        const std::string name = flag.substr(flag.starts_with("--") ? 2 : 1);
        if (name == "V" || name == "version" || name == "help")
            return void(job_.question = {(name == "V" ? "-" : "--") + name});
        if (switch_option(name) || valued_option(flag, name, next, base)) return;
        if (is_among(refused_flags, name)) refuse(flag);
        if (is_among(idle_flags_with_values, name)) return void(next());
        if (is_among(idle_flags, name)) return;
        if (name.starts_with("pvalue+")) return set_parameter(flag, name.substr(name.find('+') + 1));
        switch (name.size() > 1 && !flag.starts_with("--") ? name[0] : '\0') {
        case 'D': return define(name.substr(1));
        case 'U': return void(job_.sources.defines.erase(name.substr(1)));
        case 'I': return add_folder(base / name.substr(1));
        case 'G': return set_parameter(flag, name.substr(1));
        case 'j': return void(job_.make_jobs = number(flag, name.substr(1)));
        default: throw Error("{} is no option of Verilator's", flag);
        }
    }

    Job job_;
    std::vector<fs::path> hdl_names_;
    std::vector<fs::path> open_lists_;
    std::ptrdiff_t forced_includes_ = 0;
    bool is_timing_given_ = false;
    bool has_assertions_ = true;
};

} // namespace

Job read_command_line(const std::vector<std::string>& words) { return CommandLine().read_all(words); }

} // namespace replay::verilator
