//! The relay: a process outside the confinement that runs one agent's `soulfs` commands for it.
//!
//! It is reached by named pipes in the home, since those work in every harness's sandbox and sockets do not. Who the agent
//! is was fixed when the relay was started, so nothing that a command sends can change that. It ends once it has not been
//! wanted for a while.
//!
//! | File in its folder | Use |
//! |---|---|
//! | `sender.json` | Whose commands it runs |
//! | `alive` | The relay has it locked |
//! | `lease` | A confined command has it locked, and a hook touches it |
//! | `turn` | A client has it locked until the pipes are its own |
//! | `in`, `out` | The pipes. Each pair serves one command, and is replaced as soon as it has been opened |

mod client;
mod place;
mod server;
mod wire;

pub use self::client::send;
pub use self::place::{RELAY_COMMAND, RELAY_VARIABLE, Relay, Sender};
pub use self::server::serve;
pub use self::wire::{Reply, Request};
