std = 'lua51'
max_line_length = 100
read_globals = { 'redis', 'cjson', 'LIBRARY_REVISION', 'LIBRARY_DIGEST' }
files['daemon/api/script.lua'] = { read_globals = { 'KEYS', 'ARGV', 'FORMAT' } }
files['daemon/api/library_script.lua'] = { read_globals = { 'KEYS', 'ARGV' } }
