find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

replay_library(support)
target_include_directories(replay_support SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR})
target_link_libraries(replay_support PUBLIC ${XXHASH_LIBRARY} Threads::Threads)
