//! Tasks that fail with `anyhow`, `thiserror` and `io::Error`.

use coweave::Error;

#[test]
fn anyhow_keeps_one_of_our_errors() {
    let error = anyhow::Error::from(Error::TIMEDOUT).context("fetching");
    assert_eq!(error.downcast_ref(), Some(&Error::TIMEDOUT));
}
