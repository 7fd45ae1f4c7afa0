//! The feature `tls`. `make test-lua-rust-tls` makes the certificates, and runs this.
#![cfg(feature = "tls")]

use coweave_lua::{Lua, Value, coweave};

#[test]
fn a_rust_hosts_script_speaks_tls_through_cosockets() {
    let source = r#"
        local cw, tls, ngx = require "coweave", require "coweave.tls", require "coweave.ngx"
        local files = os.getenv "CERTIFICATES" .. "/"
        local config = assert(tls.config { certificate = files .. "combined.pem" })
        local listener = assert(cw.listen())
        cw.spawn(function()
          local secured = assert(tls.accept(assert(listener:accept()), config))
          secured:write(#secured:read_line(), "\n")
        end)
        assert(ngx.set_trusted_certificate(files .. "root.pem"))
        local sock = assert(ngx.socket.connect("127.0.0.1", listener:port()))
        assert(sock:sslhandshake(nil, "localhost", true))
        assert(sock:send("hello\n"))
        return tonumber(sock:receive())
    "#;
    let lua = Lua::new().unwrap();
    let script = lua.load("script", source).unwrap();
    let results = coweave::run(|| Ok(script.call(&[]))).unwrap().unwrap();
    assert_eq!(results, [Value::Integer(5)]);
}
