//! The history as a library: real files, the real gate and a real shell, with the hooks' calls made by hand.

mod attribution;
mod bounds;
mod desk;
mod ordinary_day;
mod random;
mod undoing;
mod unseen;
mod with_git;
