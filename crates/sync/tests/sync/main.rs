//! The engine over real stores, with each kind of peer.

mod clashes;
mod holds;
mod simulation;
mod world;

/// Runs each named function of this module with each kind of peer.
macro_rules! on_each_peer {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use crate::world::Kind;

            #[test]
            fn server() {
                super::$test(Kind::Server);
            }

            #[test]
            fn folder() {
                super::$test(Kind::Folder);
            }

            #[test]
            #[ignore = "needs git"]
            fn git() {
                super::$test(Kind::Git);
            }
        }
    )+};
}
pub(crate) use on_each_peer;
