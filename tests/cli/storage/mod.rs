//! The store on its bad days: crashes, sandboxes, hand edits, damage and moves.
