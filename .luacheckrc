-- Code here may run on any of the supported Luas, and tests for what it needs.
std = "max"
max_line_length = 100

files["lua_bridge/types"] = { unused = false, max_line_length = false }
