replay_library(runtime EXCLUDE "^drivers/webgpu/server/")
target_link_libraries(replay_runtime PUBLIC replay_kernels ${CMAKE_DL_LIBS})

# Only their headers are needed: the libraries load at run time.
find_path(WGPU_INCLUDE_DIR wgpu.h REQUIRED)
find_path(WEBGPU_INCLUDE_DIR webgpu.h REQUIRED)
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
file(GLOB server_sources CONFIGURE_DEPENDS drivers/webgpu/server/*.cpp)
add_executable(replay-webgpu ${server_sources})
target_include_directories(replay-webgpu SYSTEM PRIVATE ${WGPU_INCLUDE_DIR} ${WEBGPU_INCLUDE_DIR} ${VULKAN_INCLUDE_DIR})
target_link_libraries(replay-webgpu PRIVATE replay_runtime)
set_target_properties(replay-webgpu PROPERTIES UNITY_BUILD ${REPLAY_UNITY})
target_compile_options(replay-webgpu PRIVATE -O1)
