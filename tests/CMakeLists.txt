find_package(Catch2 3 REQUIRED)
include(Catch)

replay_tests(support replay_support)
replay_tests(state replay_state)
replay_tests(design replay_design)
replay_tests(kernels replay_kernels)
replay_tests(runtime replay_runtime)
replay_tests(replay replay_replay)
