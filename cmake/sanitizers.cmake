# A build with -fsanitize=${REPLAY_SANITIZE}, for clang. tests/harness/sanitized.py drives it.
add_compile_options(-fsanitize=${REPLAY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=${REPLAY_SANITIZE} -fuse-ld=lld)
set(CMAKE_CXX_FLAGS_RELEASE "-O1")

# Most of the time to compile a file goes into these.
function(replay_precompile_headers)
  set(headers <algorithm> <chrono> <filesystem> <format> <functional> <map> <memory> <optional> <span> <vector>)
  foreach(target replay replay_state replay_design replay_kernels replay_runtime replay_replay state_tests runtime_tests)
    target_precompile_headers(${target} PRIVATE ${headers})
  endforeach()
endfunction()
cmake_language(DEFER CALL replay_precompile_headers)
