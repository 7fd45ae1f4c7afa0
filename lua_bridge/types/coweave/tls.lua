---@meta coweave.tls
-- Annotations for editors (LuaCATS).

---TLS on any stream. A failure returns `nil, message, code`. Misuse and cancellation raise.
---@class coweave.tls
---@field EEXPIRED integer The peer's certificate has expired.
---@field ENOTYETVALID integer It is not yet valid.
---@field EWRONGNAME integer It is for another name.
---@field EUNTRUSTED integer It is not from a trusted issuer.
---@field ECERTIFICATE integer It is malformed, forged or not meant for this use.
---@field ENOCERTIFICATE integer The peer showed none.
---@field EREFUSED integer The peer refused ours.
---@field EINCOMPATIBLE integer No version, cipher or application protocol is common to both.
---@field EPROTOCOL integer The peer does not speak TLS, or bytes were altered.
---@field ETRUNCATED integer The connection ended with no close_notify.
---@field ECONFIG integer Our own certificate, key or setting cannot be used.
---@field ENOROOTS integer The system has no root certificates.
local tls = {}

---@class coweave.tls.Identity
---@field certificate string A chain of certificates, our own first.
---@field key? string Its private key, if that is not in `certificate` too.

---@class coweave.tls.Options
---@field roots? string The certificates to trust, in place of the system's.
---@field certificate? string Our chain, our own first. A server needs one; a client shows it if asked.
---@field key? string Its private key, if that is not in `certificate` too.
---@field other_identities? coweave.tls.Identity[] More of a server's, chosen by the name that a client asks for (SNI).
---@field protocols? string[] The application protocols to offer or accept (ALPN), best first.
---@field client_certificates? "optional"|"required" A server verifies its clients against `roots`.
---@field insecure_no_verify? boolean A client accepts any certificate, so anyone on the path can pose as the server.
---@field pem_text? boolean The roots, certificates and keys are PEM text, rather than paths.

---@class coweave.tls.Info
---@field version "TLSv1.2"|"TLSv1.3"
---@field protocol? string The application protocol, if both sides named any.
---@field server_name? string On a server, the name that the client asked for.
---@field peer_certificate? string The peer's own certificate in DER form.

---@class coweave.tls.Config
local Config = {}

---Frees it before the collector would. Its streams, and handshakes that have begun, go on.
---@return true
function Config:close() end

---Makes a configuration, for any number of connections. It needs no task, and reading the files blocks the thread.
---@param options? coweave.tls.Options
---@return coweave.tls.Config?
---@return string? message
---@return integer? code
function tls.config(options) end

---Makes a client's handshake, and verifies that the server is `host`. It takes the connection out of `plain`, and closes it on failure.
---@param plain coweave.Stream
---@param host string A name or an IP address.
---@param config? coweave.tls.Config Without one it trusts the system's roots, or those of `SSL_CERT_FILE`.
---@return coweave.Stream? secured
---@return string? message
---@return integer? code
function tls.connect(plain, host, config) end

---Like `connect`, for a server.
---@param plain coweave.Stream
---@param config coweave.tls.Config
---@return coweave.Stream? secured
---@return string? message
---@return integer? code
function tls.accept(plain, config) end

---What the handshake has settled, or nil if the stream is not a secured one.
---@param stream coweave.Stream
---@return coweave.tls.Info?
function tls.info(stream) end

return tls
