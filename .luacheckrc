std = "lua54"
max_line_length = 110
self = false
ignore = { "211/_.*" } -- a <close> guard is used by leaving its scope
files["runtime/lua/native"] = { unused_args = false, ignore = { "221", "241" } }
