-- Records what calls return, as text that is the same for any faithful implementation.
local transcript = { lines = {} }

local function show(value)
  local kind = type(value)
  if kind == "number" then return ("%.14g"):format(value) end -- LuaSocket gives 1.0 for 1
  if kind == "string" then
    if #value > 200 then return ("<%d bytes>"):format(#value) end
    return '"' .. value:gsub("[^ -~]", function(c)
      return "\\" .. c:byte()
    end) .. '"'
  end
  return (kind == "table" or kind == "userdata") and "<object>"
    or kind == "function" and "<function>"
    or tostring(value)
end

function transcript.note(label, ...)
  local shown = {}
  for i = 1, select("#", ...) do
    shown[i] = show((select(i, ...)))
  end
  transcript.lines[#transcript.lines + 1] = label .. ": " .. table.concat(shown, ", ")
end

--- Runs a list of names and functions in turn, and returns the whole text.
function transcript.run(cases)
  for _, case in ipairs(cases) do
    transcript.lines[#transcript.lines + 1] = "== " .. case.name
    case.body()
  end
  return table.concat(transcript.lines, "\n") .. "\nthe end\n"
end

return transcript
