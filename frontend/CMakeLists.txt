replay_library(frontend EXCLUDE "^verilog/(prepare/|exchange.cpp)")
target_link_libraries(replay_frontend PUBLIC replay_design)
if(REPLAY_SANITIZE MATCHES fuzzer) # The fuzzers link their own function in place of this file's.
  set_source_files_properties(verilog/frontend.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

find_package(nlohmann_json 3 REQUIRED)
find_package(tomlplusplus 3 REQUIRED)
target_link_libraries(replay_frontend PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
replay_embed(replay_frontend peripheral_rtl peripherals/rtl/*.sv)

add_library(replay_exchange STATIC verilog/exchange.cpp)
target_link_libraries(replay_exchange PUBLIC replay_design PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(replay_frontend PRIVATE replay_exchange)

# slang's own CMake package asks for all of Boost and for mimalloc, although its users need only Boost's headers.
find_package(fmt REQUIRED)
find_library(SLANG_LIBRARY svlang REQUIRED)
find_path(SLANG_INCLUDE_DIR slang/ast/Compilation.h REQUIRED)
file(GLOB prepare_sources CONFIGURE_DEPENDS verilog/prepare/*.cpp)
add_executable(replay-prepare ${prepare_sources})
replay_embed(replay-prepare frontend_source verilog/prepare/*.sv)
target_include_directories(replay-prepare SYSTEM PRIVATE ${SLANG_INCLUDE_DIR})
target_compile_definitions(replay-prepare PRIVATE SLANG_USE_THREADS)
target_link_libraries(replay-prepare PRIVATE replay_exchange ${SLANG_LIBRARY} fmt::fmt ${CMAKE_DL_LIBS})
# slang's headers are slow to compile: so once, and with light optimisation.
set_target_properties(replay-prepare PROPERTIES UNITY_BUILD ${REPLAY_UNITY} UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(replay-prepare PRIVATE -O1)
