//! Gives a Rust host's scripts the module `coweave.tls`, from the crate `coweave-tls`.

use crate::frame::Frame;
use crate::module::OPEN_TLS;
use crate::state::Result;
use crate::sys::tls;

pub(super) fn preload(frame: &Frame) -> Result<()> {
    tls::install_linked();
    let package = frame.get(frame.push_globals()?, "package")?;
    frame.set(frame.get(package, "preload")?, "coweave.tls", &OPEN_TLS)
}
