# Installs the default config where the program looks, but never over one that is there.
get_filename_component(config "${CMAKE_INSTALL_PREFIX}/${CONFIG_FROM_PREFIX}" ABSOLUTE)
get_filename_component(folder "${config}" DIRECTORY)
if(EXISTS "$ENV{DESTDIR}${config}")
  message(STATUS "Keeping: $ENV{DESTDIR}${config}")
else()
  file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/../etc/likesync.conf" DESTINATION "${folder}"
       PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ) # It will hold passwords.
endif()
