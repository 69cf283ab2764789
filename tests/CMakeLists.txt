find_package(Catch2 3 REQUIRED)
include(Catch)

replay_tests(support replay_support)
replay_tests(state replay_state)
replay_tests(design replay_design)
replay_tests(kernels replay_models)
# The tests of engines take their designs through a model, and those of models run on every engine.
replay_tests(runtime replay_models WITH models)
replay_embed(runtime_tests emulation_source runtime/emulated_gpu.inc)
add_dependencies(runtime_tests replay-prepare)
replay_tests(replay replay_api WITH api)
if(NOT REPLAY_SANITIZE)
  add_dependencies(runtime_tests replay-webgpu)
endif()

# For tests/state/watched_disk.cpp.
foreach(call pread pwrite ftruncate fdatasync fsync rename renameat2)
  target_link_options(state_tests PRIVATE LINKER:--wrap=${call})
endforeach()

add_subdirectory(fuzz)
add_subdirectory(hosts)
add_subdirectory(vendors)
