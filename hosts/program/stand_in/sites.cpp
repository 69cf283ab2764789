#include "hosts/program/stand_in/agent.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <filesystem>
#include <link.h>

namespace replay::program {
namespace {

/// The innermost frame of the user's own code. A framework's worker has none, so then the main thread's counts.
constexpr const char* python_expression = R"(
next((f'{frame.filename}:{frame.lineno}'
      for thread in (__import__('threading').get_ident(), __import__('threading').main_thread().ident)
      for top in [__import__('sys')._current_frames().get(thread)] if top
      for frame in reversed(__import__('traceback').extract_stack(top))
      if not frame.filename.startswith(('<', __import__('os').path.dirname(__import__('os').__file__)))
      and '-packages' not in frame.filename), '')
)";

template <typename Result, typename... Args>
Result python(const char* name, Args... args) {
    return reinterpret_cast<Result (*)(Args...)>(dlsym(RTLD_DEFAULT, name))(args...);
}

std::string python_line() {
    constexpr int eval_input = 258;
    if (dlsym(RTLD_DEFAULT, "Py_IsInitialized") == nullptr || python<int>("Py_IsInitialized") == 0) return {};
    const int state = python<int>("PyGILState_Ensure");
    void* names = python<void*>("PyDict_New");
    void* found = python<void*>("PyRun_StringFlags", python_expression, eval_input, names, names, nullptr);
    const char* text = found != nullptr ? python<const char*>("PyUnicode_AsUTF8", found) : nullptr;
    std::string line = text != nullptr ? text : "";
    python<void>("PyErr_Clear");
    python<void>("Py_DecRef", found);
    python<void>("Py_DecRef", names);
    python<void>("PyGILState_Release", state);
    return line.substr(0, line.find('\n'));
}

} // namespace

std::string call_stack() {
    std::string text = python_line() + '\n';
    std::array<void*, 32> frames{};
    Dl_info own{};
    dladdr(reinterpret_cast<void*>(&call_stack), &own);
    for (void* frame : std::span(frames).first(backtrace(frames.data(), frames.size()))) {
        Dl_info info{};
        link_map* map = nullptr;
        if (dladdr1(frame, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) == 0) continue;
        if (info.dli_fbase == own.dli_fbase) continue;
        std::error_code unknown;
        const auto file = std::filesystem::canonical(*map->l_name != '\0' ? map->l_name : "/proc/self/exe", unknown);
        text += std::format("{} {:#x}\n", file.string(), address_of(frame) - 1 - map->l_addr);
    }
    return text;
}

} // namespace replay::program
