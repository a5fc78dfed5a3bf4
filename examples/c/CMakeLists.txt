cmake_minimum_required(VERSION 3.18)
project(likes LANGUAGES C)

find_package(likesync 0.1 REQUIRED)

add_executable(likes likes.c)
target_link_libraries(likes PRIVATE likesync::likesync)

add_executable(likes-static likes.c)
target_link_libraries(likes-static PRIVATE likesync::static)
