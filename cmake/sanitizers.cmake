# A build with -fsanitize=${REPLAY_SANITIZE}, for clang. tests/harness/sanitized.py drives it.
add_compile_options(-fsanitize=${REPLAY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=${REPLAY_SANITIZE} -fuse-ld=lld)
set(CMAKE_CXX_FLAGS_RELEASE "-O1")
