//! One row of the table, and its verdict.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

pub(crate) const HEADER: &str = "| Work | soulfs | Peer | Ratio | Target | Result |\n|---|--:|---|--:|---|---|";

#[derive(Clone, Copy)]
pub(crate) enum Figure {
    Time(Duration),
    Bytes(u64),
    /// Of the edits that were reported as done.
    Lost {
        lost: usize,
        done: usize,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// At most this multiple of the peer's figure.
    AtMost(f64),
    /// At least this many times faster than the peer.
    Faster(f64),
    /// Shown only to explain another row.
    None,
    /// The same, to explain a row that is judged by how much faster it is.
    AnyFaster,
    /// Nothing at all, whatever the peer's figure.
    Zero,
}

pub(crate) struct Row {
    work: String,
    soulfs: Figure,
    peer_name: String,
    peer: Figure,
    target: Target,
}

impl Row {
    pub(crate) fn new<F: Into<Figure>>(work: &str, soulfs: F, peer_name: &str, peer: F, target: Target) -> Self {
        Self { work: work.into(), soulfs: soulfs.into(), peer_name: peer_name.into(), peer: peer.into(), target }
    }
}

impl Display for Row {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { work, soulfs, peer_name, peer, target } = self;
        let ratio = soulfs.value() / peer.value();
        let verdict = |met| if met { "met" } else { "**missed**" };
        write!(f, "| {work} | {soulfs} | {peer_name}: {peer} | ")?;
        match *target {
            Target::AtMost(most) => write!(f, "{ratio:.2} × | ≤ {most} × | {} |", verdict(ratio <= most)),
            Target::Faster(least) => {
                let speedup = ratio.recip();
                write!(f, "{speedup:.2} × faster | ≥ {least} × faster | {} |", verdict(speedup >= least))
            }
            Target::None => write!(f, "{ratio:.2} × | none | |"),
            Target::AnyFaster => write!(f, "{:.2} × faster | none | |", ratio.recip()),
            Target::Zero => write!(f, "| 0 | {} |", verdict(soulfs.value() == 0.0)),
        }
    }
}

impl Figure {
    fn value(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Bytes(bytes) => bytes as f64,
            Self::Lost { lost, .. } => lost as f64,
        }
    }
}

impl From<Duration> for Figure {
    fn from(time: Duration) -> Self {
        Self::Time(time)
    }
}

impl Display for Figure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (self, self.value()) {
            (Self::Lost { lost, done }, _) => write!(f, "{lost} of {done}"),
            (Self::Bytes(_), bytes) => write!(f, "{:.1} MB", bytes / 1e6),
            (Self::Time(_), seconds @ 1.0..) => write!(f, "{seconds:.2} s"),
            (Self::Time(_), seconds @ 1e-4..) => write!(f, "{:.2} ms", seconds * 1e3),
            (Self::Time(_), seconds) => write!(f, "{:.2} µs", seconds * 1e6),
        }
    }
}

/// A count with its thousands marked.
pub(crate) fn count(number: usize) -> String {
    if number < 1_000 { number.to_string() } else { format!("{},{:03}", count(number / 1_000), number % 1_000) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_follows_the_direction_of_its_target() {
        let row = |target| Row::new("w", Duration::from_secs(1), "p", Duration::from_secs(4), target).to_string();
        assert_eq!(row(Target::AtMost(0.25)), "| w | 1.00 s | p: 4.00 s | 0.25 × | ≤ 0.25 × | met |");
        assert!(row(Target::AtMost(0.2)).contains("missed"));
        assert!(row(Target::Faster(4.0)).ends_with("| 4.00 × faster | ≥ 4 × faster | met |"));
        assert!(row(Target::Faster(5.0)).contains("missed"));
    }

    #[test]
    fn one_lost_update_is_a_miss() {
        let of_nine = |lost| Figure::Lost { lost, done: 9 };
        let row = |lost| Row::new("w", of_nine(lost), "p", of_nine(5), Target::Zero).to_string();
        assert_eq!(row(0), "| w | 0 of 9 | p: 5 of 9 | | 0 | met |");
        assert!(row(1).contains("missed"));
    }
}
