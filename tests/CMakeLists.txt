pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(PYTHON python3 REQUIRED)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
add_library(unit_support STATIC unit/support.c)
target_link_libraries(unit_support PUBLIC likesync_core PkgConfig::CMOCKA)
foreach(file IN LISTS unit_tests)
  get_filename_component(name ${file} NAME_WE)
  add_executable(${name} ${file})
  target_link_libraries(${name} PRIVATE unit_support)
  add_test(NAME unit/${name} COMMAND ${name})
endforeach()

# `./dev fuzz` links this with libFuzzer. Here it is only compiled, so that it keeps up with the code.
add_library(fuzz_dump OBJECT fuzz/dump.c)
target_link_libraries(fuzz_dump PRIVATE likesync_core)

# Fails each of the library's own allocations in turn. login/test_login_clients.py runs it.
add_executable(short-of-memory client/short_of_memory.c)
target_link_libraries(short-of-memory PRIVATE likesync_static)
target_link_options(short-of-memory PRIVATE LINKER:--wrap=calloc,--wrap=strdup)

# The tests build this against an installed library. Here it gets the warnings and the linter.
add_library(example OBJECT ../examples/c/likes.c)
target_compile_options(example PRIVATE ${STRICT_WARNINGS})
target_link_libraries(example PRIVATE likesync_static)

# The program again, but with a fault_point that lets a test stop a thread at a step.
add_executable(likesync-with-breakpoints ../daemon/main.c harness/breakpoints.c)
target_link_libraries(likesync-with-breakpoints PRIVATE likesync_core)

file(GLOB system_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
foreach(file IN LISTS system_tests)
  string(REGEX REPLACE "\\.py$" "" name ${file})
  add_test(NAME ${name}
    COMMAND ${PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "LIKESYNC=$<TARGET_FILE:likesync-with-breakpoints>;LIKESYNC_BUILD=${PROJECT_BINARY_DIR}")
  if(name MATCHES "^(clients|cluster|deploy)/|^docs/.*_pages$") # Some download their packages.
    set_tests_properties(${name} PROPERTIES LABELS extra TIMEOUT 1500)
  endif()
endforeach()

# The tests of what a relation promises run again with three partitions.
list(FILTER system_tests INCLUDE REGEX "^(api|fill|flush|leader|login|promises|recovery|repair|views)/")
list(FILTER system_tests EXCLUDE REGEX
  "_(clients|dump_folders|failover|flags|floods|full_redis|large_sets|other_columns|overlay|tables|uuid_ids|versions)\\.py")
foreach(file IN LISTS system_tests)
  string(REGEX REPLACE "^(.*)\\.py$" "partitioned/\\1" name ${file})
  add_test(NAME ${name}
    COMMAND ${PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 LABELS extra ENVIRONMENT
    "LIKESYNC=$<TARGET_FILE:likesync-with-breakpoints>;LIKESYNC_BUILD=${PROJECT_BINARY_DIR};LIKESYNC_TOPOLOGY=3")
endforeach()

# Only `./dev test --all` runs these. They are slow, or need Flask, a browser, npm, promtool or a
# second build.
set_tests_properties(adopt/test_large_import examples/test_first_release examples/test_forum
  examples/test_node examples/test_notifier service/test_prometheus service/test_threads
  upgrade/test_formats upgrade/test_old_script upgrade/test_replacing
  PROPERTIES LABELS extra)

add_test(NAME demo COMMAND ${PYTHON} -B ${PROJECT_SOURCE_DIR}/demo/demo.py $<TARGET_FILE:likesync>)

add_test(NAME chaos COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/chaos/chaos.py $<TARGET_FILE:likesync>
  --events 40000 --faults 22 --seed 1)
add_test(NAME cluster/demo COMMAND ${PYTHON} -B ${PROJECT_SOURCE_DIR}/demo/demo.py $<TARGET_FILE:likesync> --cluster)
add_test(NAME cluster/chaos COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/chaos/chaos.py $<TARGET_FILE:likesync>
  --cluster --events 20000 --faults 15 --seed 1)
set_tests_properties(cluster/demo cluster/chaos PROPERTIES LABELS extra)
set_tests_properties(demo chaos cluster/demo cluster/chaos PROPERTIES TIMEOUT 600 ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})
