// A cache entry is the symbol of each kernel that was asked for, each ended by a zero byte, and then the code.
#include "runtime/drivers/native/rtc.hpp"

#include "support/compile_cache.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

#include <algorithm>
#include <set>

namespace replay {
namespace {

std::string fetch(const RtcApi& api, void* program, RtcApi::Call<void*, std::size_t*> size_of,
                  RtcApi::Call<void*, char*> get) {
    std::size_t size = 0;
    api.check(size_of(program, &size));
    std::string bytes(size, '\0');
    if (size != 0) api.check(get(program, bytes.data()));
    return bytes;
}

std::vector<std::string> names_in(const GpuSource& source) {
    std::vector<std::string> names = source.kernels;
    for (const std::string& variable : source.variables) names.push_back('&' + variable);
    return names;
}

std::string log_of(const RtcApi& api, void* program) {
    constexpr std::size_t most_shown = 4000;
    std::string log = fetch(api, program, api.log_size, api.log);
    log.resize(std::min({log.find('\0'), log.size(), most_shown}));
    log.erase(log.find_last_not_of('\n') + 1);
    return log;
}

} // namespace

void RtcApi::check(int result) const {
    if (result != 0) throw Error("{} failed with error {}", name(), result);
}

std::vector<std::string> Rtc::build(std::span<const std::string> units) const {
    const std::vector<GpuSource> sources = sources_of(units);
    std::vector<std::string> objects(sources.size());
    parallel_for(sources.size(), usable_cores(),
                 [&](std::size_t i, unsigned) { objects[i] = compile(sources[i]).code; });
    return objects;
}

GpuObject Rtc::compile(const GpuSource& source) const {
    GpuObject object{.code = compile_cache::get(recipe(source), [&] { return run_compiler(source); }), .symbols = {}};
    while (object.symbols.size() < source.kernels.size() + source.variables.size()) {
        object.symbols.push_back(object.code.substr(0, object.code.find('\0')));
        object.code.erase(0, object.symbols.back().size() + 1);
    }
    return object;
}

bool Rtc::has_built(std::span<const std::string> units) const {
    return std::ranges::all_of(sources_of(units), [&](const GpuSource& source) { return has_compiled(source); });
}

bool Rtc::has_compiled(const GpuSource& source) const { return compile_cache::has(recipe(source)); }

std::string Rtc::recipe(const GpuSource& given) const {
    const GpuSource source = completed(given);
    std::string text = description();
    const auto add = [&](char kind, const std::string& part) {
        text += std::format("\n{}{} {}", kind, part.size(), part);
    };
    for (const std::string& flag : source.flags) add('f', flag);
    for (const std::string& kernel : names_in(source)) add('k', kernel);
    for (const auto& [name, header] : source.headers) {
        add('n', name);
        add('h', header);
    }
    add('n', source.name);
    add('s', source.text);
    return text;
}

std::string Rtc::run_compiler(const GpuSource& given) const {
    const GpuSource source = completed(given);
    const RtcApi& api = *api_;
    std::vector<const char*> names;
    std::vector<const char*> headers;
    for (const auto& [name, header] : source.headers) {
        names.push_back(name.c_str());
        headers.push_back(header.c_str());
    }
    void* program = nullptr;
    api.check(api.create(&program, source.text.c_str(), source.name.c_str(), static_cast<int>(names.size()),
                         headers.data(), names.data()));
    const std::shared_ptr<void> owner(program, [&](void* done) { api.destroy(&done); });
    std::set<std::string> added; // hipRTC does not take a name twice.
    for (const std::string& kernel : names_in(source)) {
        if (added.insert(kernel).second) api.check(api.add_name(program, kernel.c_str()));
    }

    std::vector<const char*> arguments(source.flags.size());
    std::ranges::transform(source.flags, arguments.begin(), &std::string::c_str);
    if (api.compile(program, static_cast<int>(arguments.size()), arguments.data()) != 0) {
        throw Error("{} could not compile {}:\n{}", api.name(),
                    given.name == GpuSource().name ? "the generated code" : given.name, log_of(api, program));
    }
    std::string entry;
    for (const std::string& kernel : names_in(source)) {
        const char* symbol = nullptr;
        if (const int result = api.symbol(program, kernel.c_str(), &symbol); result != 0)
            throw Error("{} gives no symbol for {} (error {}); is it static?", api.name(), kernel, result);
        entry.append(symbol).push_back('\0');
    }
    return entry + fetch(api, program, api.code_size, api.code);
}

} // namespace replay
