//! `APPLY`: fits the target's `columns` to the `source`, and holds the statement's `rules` against those of its history.

mod columns;
mod load;
mod moments;
mod rules;
mod source;
mod withdraw;
