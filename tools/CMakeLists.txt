find_package(CLI11 CONFIG REQUIRED)
find_package(indicators CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(replay ${sources})
replay_unite(replay)
# Its parser is slow to compile, and the fuzzers leave it out.
set_property(SOURCE cli/main.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(replay PRIVATE replay_hosts CLI11::CLI11 indicators::indicators nlohmann_json::nlohmann_json)
# DPI code finds these in the program that loads it.
target_link_options(replay PRIVATE LINKER:--export-dynamic-symbol=sv[A-Z]* LINKER:--export-dynamic-symbol=replay_dpi_*
                                   LINKER:--undefined=svLeft LINKER:--undefined=svGetScope)
# So does a VPI module.
target_link_options(replay PRIVATE LINKER:--export-dynamic-symbol=vpi_* LINKER:--undefined=vpi_get)
# Nothing here is hot. Less than this would slow the libraries too, as the linker keeps the first copy of a template.
target_compile_options(replay PRIVATE -O1)
replay_embed(replay report_source reports/html/*.html reports/html/*.css reports/html/*.js)
if(REPLAY_SANITIZE)
  # These are mostly slang and Vulkan drivers, which are not instrumented, so a sanitized build borrows the ordinary ones.
  set_target_properties(replay-prepare replay-webgpu PROPERTIES EXCLUDE_FROM_ALL ON RUNTIME_OUTPUT_DIRECTORY .)
  target_compile_options(replay PRIVATE -O0)
else()
  add_dependencies(replay replay-prepare replay-webgpu replay-stand-in replay-verilator)
endif()
