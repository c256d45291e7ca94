//! The embeddable plugward runtime.
