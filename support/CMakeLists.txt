find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

replay_library(support)
target_include_directories(replay_support SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR} PRIVATE ${ZSTD_INCLUDE_DIR})
target_link_libraries(replay_support PUBLIC ${XXHASH_LIBRARY} Threads::Threads PRIVATE ${ZSTD_LIBRARY})
