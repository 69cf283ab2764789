replay_library(runtime)
target_link_libraries(replay_runtime PUBLIC replay_kernels ${CMAKE_DL_LIBS})
