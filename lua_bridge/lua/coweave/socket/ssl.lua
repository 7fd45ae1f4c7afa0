-- LuaSec's `newcontext` and `wrap`, on `coweave.tls`, which is loaded on first use.
local cw = require "coweave"
local object = require "coweave.socket.object"
local stream = require "coweave.socket.stream"
local waits = require "coweave.compat.waits"

local ssl, methods = {}, {}

local Context = {}

--- A value or a list of them, as a list.
local function list_of(value)
  return type(value) == "table" and value or { value }
end

local function has(values, wanted)
  for _, value in ipairs(list_of(values)) do
    if value == wanted then return true end
  end
  return false
end

-- The values of `protocol` that allow TLS 1.2 or 1.3. The handshake always offers both, so a
-- minimum of 1.3 is checked after the handshake.
local PROTOCOLS = { any = true, sslv23 = true, tlsv1_2 = true, tlsv1_3 = true }

--- Why LuaSec's parameters cannot be honoured, if they cannot. Those that only tune OpenSSL, such
--- as `ciphers`, are passed over.
local function objection(parameters)
  if parameters.mode ~= "client" and parameters.mode ~= "server" then
    return ("invalid mode (%s)"):format(tostring(parameters.mode))
  elseif not PROTOCOLS[parameters.protocol or "any"] then
    return ("invalid protocol (%s)"):format(tostring(parameters.protocol))
  elseif type(parameters.alpn) == "function" then
    return "alpn must be a name or a list of names, not a function"
  elseif
    parameters.dane
    or has(parameters.verifyext, "crl_check")
    or has(parameters.verifyext, "crl_check_chain")
  then
    return "DANE and revocation lists are not supported"
  end
  for _, flag in ipairs(list_of(parameters.verify)) do
    if not has({ "none", "peer", "client_once", "fail_if_no_peer_cert" }, flag) then
      return ("invalid verify option (%s)"):format(tostring(flag))
    end
  end
  if parameters.capath and not parameters.cafile and has(parameters.verify, "peer") then
    return "capath is not supported: give cafile, or neither to trust the system's roots"
  end
end

function ssl.newcontext(parameters)
  local message = objection(parameters)
  if message then return nil, message end
  local is_server, verifies = parameters.mode == "server", has(parameters.verify, "peer")
  local identities = {}
  for i, each in ipairs(parameters.certificates or { parameters }) do
    identities[i] = each.certificate and { certificate = each.certificate, key = each.key }
  end
  local settings = table.remove(identities, 1) or {}
  settings.other_identities = is_server and identities or nil
  settings.roots = verifies and parameters.cafile or nil
  settings.protocols = parameters.alpn and list_of(parameters.alpn)
  if not is_server then
    settings.insecure_no_verify = not verifies
  elseif verifies then
    settings.client_certificates = has(parameters.verify, "fail_if_no_peer_cert") and "required"
      or "optional"
  end
  local config
  config, message = require("coweave.tls").config(settings)
  if not config then return nil, message end
  return setmetatable({
    config = config,
    is_server = is_server,
    verifies = verifies,
    needs_tls_1_3 = parameters.protocol == "tlsv1_3" or has(parameters.options, "no_tlsv1_2"),
  }, Context)
end

for _, name in ipairs { "dirty", "getstats", "receive", "send", "setstats", "settimeout" } do
  methods[name] = stream.methods[name]
end

function methods:close()
  local plain = self.plain
  self.plain = nil
  if plain then plain:close() end
  stream.methods.close(self)
end

--- A function that makes the handshake, and does not refer to the object.
local function handshake(plain, context, host)
  local tls = require "coweave.tls"
  return function()
    return cw.with(plain, function()
      local secured, message, code
      if context.is_server then
        secured, message, code = tls.accept(plain, context.config)
      else
        secured, message, code = tls.connect(plain, host, context.config)
      end
      if secured and context.needs_tls_1_3 and tls.info(secured).version ~= "TLSv1.3" then
        secured:close()
        return nil, "unsupported protocol"
      end
      return secured, message, code
    end)
  end
end

function methods:dohandshake()
  local plain, ok, message, code = self.plain
  if self.connection then
    return true
  elseif self.opening then
    ok, message, code = stream.finish_opening(self, object.start_clock(self)())
  elseif plain then
    waits.check_cancelled()
    self.plain = nil
    ok, message, code = stream.open(
      self,
      handshake(plain, self.context, self.host or plain:peer_address() or "localhost")
    )
  else
    ok, message = waits.fail("closed")
  end
  self.wants = code == waits.TIMEOUT and "read" or nil
  if ok then return true end
  return false, self.wants and "wantread" or object.explain(message, code)
end

function methods:sni(name)
  if self.context.is_server or type(name) ~= "string" then
    error(
      "sni takes a client's host name; a server lists its names' certificates in `certificates`",
      2
    )
  end
  self.host = name
end

local function settled(self)
  local handle = self.connection and self.connection.handle
  return handle and require("coweave.tls").info(handle) or {}
end

function methods:getalpn()
  return settled(self).protocol
end

function methods:getsniname()
  if self.context.is_server then return settled(self).server_name end
  return self.host
end

function methods:getpeerverification()
  if not self.connection then return false, "closed" end
  if self.context.verifies and settled(self).peer_certificate then return true end
  return false, "the peer was not verified"
end

function methods:info(field)
  local info = { protocol = settled(self).version }
  if field then return info[field] end
  return info
end

function methods:want()
  return self.wants or "nothing"
end

function methods:getfd()
  return (self.plain or self.opening or self.connection) and self.fd or -1
end

local CLASS = object.class("SSL connection", methods)

local function select_case(self, side)
  return self.plain and waits.stream_case(self.plain, side) or stream.case(self, side)
end

function ssl.wrap(sock, parameters)
  if type(sock) ~= "table" or not sock.select_case or not sock.receive then
    error("bad argument #1 to 'wrap' (a TCP object of coweave.socket expected)", 2)
  elseif type(parameters) ~= "table" then
    error("bad argument #2 to 'wrap' (table or context expected)", 2)
  end
  local context, message = parameters
  if getmetatable(parameters) ~= Context then
    context, message = ssl.newcontext(parameters)
  end
  if not context then return nil, message end
  local fd = sock:getfd()
  if not sock.connection then return nil, "the socket is not connected" end
  local plain
  plain, message = sock.connection:surrender()
  if not plain then return nil, message end
  sock:close()
  return stream.new(CLASS, {
    context = context,
    fd = fd,
    host = sock.host,
    is_secured = true,
    plain = plain,
    select_case = select_case,
  })
end

return ssl
