# Writes OUTPUT, the definitions that daemon/base/embedded.h declares.
# Takes SOURCE_DIR, OUTPUT, LIBRARY_REVISION and CONFIG_PATH.

function(embed name text)
  string(HEX "${text}" hex)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
  file(APPEND "${OUTPUT}" "const char ${name}[] = {${bytes} 0};\n")
endfunction()

# A Redis library is one file with no `require`, so each module becomes a function that runs once.
set(modules [[
local sources, loaded = {}, {}
local function require(name)
  loaded[name] = loaded[name] or sources[name]()
  return loaded[name]
end
]])
file(GLOB files "${SOURCE_DIR}/daemon/redis/lua/*.lua")
foreach(file IN LISTS files)
  get_filename_component(name "${file}" NAME_WE)
  file(READ "${file}" text)
  string(APPEND modules "sources['${name}'] = function()\n${text}end\n")
endforeach()
string(SHA1 digest "${modules}")

file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"\n")
file(APPEND "${OUTPUT}" "const int embedded_library_revision = ${LIBRARY_REVISION};\n")
embed(embedded_library_digest "${digest}")
embed(embedded_library "#!lua name=likesync
local LIBRARY_REVISION, LIBRARY_DIGEST = ${LIBRARY_REVISION}, '${digest}'
${modules}require('main')
")

file(READ "${SOURCE_DIR}/sql/likesync.sql" text)
embed(embedded_own_tables "${text}")
file(READ "${SOURCE_DIR}/etc/likesync.conf" text)
embed(embedded_default_config "${text}")
embed(embedded_config_path "${CONFIG_PATH}")
