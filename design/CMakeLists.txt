replay_library(design)
target_link_libraries(replay_design PUBLIC replay_state PRIVATE replay_schemas)
find_path(BOOST_INCLUDE_DIR boost/unordered/concurrent_flat_map.hpp REQUIRED)
target_include_directories(replay_design SYSTEM PUBLIC ${BOOST_INCLUDE_DIR})
