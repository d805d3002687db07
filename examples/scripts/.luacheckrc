std = "lua54"
read_globals = { "args", "fanout", "fs", "json", "store" }
