//! The calls that take a path: opening a file, and looking at or changing a directory's entries.

mod open;
mod paths;

pub(crate) mod public {
    pub use super::open::file_open;
    pub use super::paths::{
        directory_create, directory_list, path_lstat, path_remove, path_rename, path_stat,
    };
    pub use crate::sys::path_info::{PathInfo, PathKind};
}
