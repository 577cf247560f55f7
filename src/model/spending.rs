//! What a matrix has spent on all of its models, and may spend.

use crate::results::record::Spend;
use std::sync::{Mutex, PoisonError};

#[derive(Default)]
pub struct Spending {
    cap_usd: Option<f64>,
    spent_usd: Mutex<f64>,
}

impl Spending {
    pub const UNCOUNTED: &str = "the provider reported no usage, so --max-cost cannot be applied";

    pub fn new(spent_usd: f64, cap_usd: Option<f64>) -> Self {
        Self { cap_usd, spent_usd: Mutex::new(spent_usd) }
    }

    pub fn cap_usd(&self) -> Option<f64> {
        self.cap_usd
    }

    pub fn spent_usd(&self) -> f64 {
        *self.spent_usd.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, spend: &Spend) {
        *self.spent_usd.lock().unwrap_or_else(PoisonError::into_inner) +=
            spend.cost_usd.unwrap_or(0.0);
    }

    pub fn cannot_count(&self, spend: &Spend) -> bool {
        self.cap_usd.is_some() && spend.cost_usd.is_none()
    }

    /// No call may start after this. Those under way can still add to the bill.
    pub fn is_exhausted(&self) -> bool {
        self.cap_usd.is_some_and(|cap| self.spent_usd() >= cap)
    }
}
