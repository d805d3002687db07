//! The virtual filesystem on real folders and stores, and whatever else needs more than `std` to test.

mod backends;
mod confinement;
mod fence;
mod host;
mod interleavings;
mod spellings;
mod support;
mod vaults;
mod volumes;
