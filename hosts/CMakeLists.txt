replay_library(hosts EXCLUDE "^program/stand_in/")
target_link_libraries(replay_hosts PUBLIC replay_api)
replay_embed(replay_hosts stand_in_source program/device.inc)

add_subdirectory(program/stand_in)
