//! The history as a library: real files, the real gate and a real shell, with the hooks' calls made by hand.

mod attribution;
mod background;
mod bounds;
mod desk;
mod moving;
mod ordinary_day;
mod random;
mod reading;
mod undoing;
mod unseen;
mod waiting;
mod with_git;
