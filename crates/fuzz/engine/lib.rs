//! Only here so that Cargo builds libFuzzer.
