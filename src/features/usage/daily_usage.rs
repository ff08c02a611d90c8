//! One caller's usage for one day, and the estimates for its requests in flight.

use super::{USAGE_RECORDS, UsageRecord, get_current_day};
use crate::{
    domain::{Millis, Model, Result, TokenUsage},
    host::{AbortSignal, ResultExt},
    store::{WriteBatch, to_sortable_key_part},
    worker::{Core, bind_state},
};
use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

/// How long after a request starts its estimate is written, so that it is charged even if the worker is terminated.
const CHECKPOINT_DELAY_MS: Millis = 500;

/// The usage of each caller for its latest day, by caller id.
#[derive(Default)]
struct DailyUsageCache(RefCell<HashMap<String, Rc<DailyUsage>>>);

bind_state!(DailyUsageCache => derived.daily_usage);

#[derive(Default)]
pub struct DailyUsage {
    day: u64,
    caller_id: String,
    /// One for each model, without the requests in flight.
    rows: RefCell<Vec<UsageRecord>>,
    estimates: RefCell<Vec<Rc<UsageEstimate>>>,
    /// Set while a request waits for budget.
    change_signal: RefCell<Option<AbortSignal>>,
    is_checkpoint_scheduled: Cell<bool>,
}

/// The estimated usage of one request.
pub struct UsageEstimate {
    pub model: Rc<Model>,
    usage: TokenUsage,
    /// Whether an attempt has been sent and not yet charged.
    is_sent: Cell<bool>,
}

impl DailyUsage {
    pub async fn load(core: &Core, caller_id: &str) -> Result<Rc<Self>> {
        let (day, cache) = (get_current_day(core), core.get_state::<DailyUsageCache>());
        let get_cached = || cache.0.borrow().get(caller_id).filter(|daily_usage| daily_usage.day == day).cloned();
        if let Some(daily_usage) = get_cached() {
            return Ok(daily_usage);
        }
        let rows = core.store.list(USAGE_RECORDS, &[&to_sortable_key_part(day), caller_id]).await?.into();
        let daily_usage =
            get_cached().unwrap_or_else(|| Rc::new(Self { day, caller_id: caller_id.into(), rows, ..Self::default() }));
        cache.0.borrow_mut().insert(caller_id.into(), daily_usage.clone());
        Ok(daily_usage)
    }

    /// Makes every waiting request check its budget again.
    pub fn notify_all_waiters(core: &Core) {
        core.get_state::<DailyUsageCache>().0.borrow().values().for_each(|daily_usage| daily_usage.notify_waiter());
    }

    pub fn count_used_tokens(&self) -> u64 {
        self.rows.borrow().iter().map(|row| row.usage.get_total()).fold(0, u64::saturating_add)
    }

    pub fn count_reserved_tokens(&self) -> u64 {
        self.estimates.borrow().iter().map(|estimate| estimate.usage.get_total()).fold(0, u64::saturating_add)
    }

    /// Returns when a reservation is released or a budget is changed.
    pub async fn wait_for_change(&self) {
        let change_signal = self.change_signal.borrow_mut().get_or_insert_default().clone();
        change_signal.wait_for_abort().await;
    }

    fn notify_waiter(&self) {
        self.change_signal.take().inspect(AbortSignal::abort);
    }

    pub fn reserve(&self, model: &Model, usage: TokenUsage) -> Rc<UsageEstimate> {
        let estimate = Rc::new(UsageEstimate { model: Rc::new(model.clone()), usage, is_sent: Cell::default() });
        self.estimates.borrow_mut().push(estimate.clone());
        estimate
    }

    pub fn release(&self, estimate: &Rc<UsageEstimate>) {
        self.estimates.borrow_mut().retain(|other| !Rc::ptr_eq(other, estimate));
        self.notify_waiter();
    }

    pub fn start_attempt(self: &Rc<Self>, core: &Rc<Core>, estimate: &UsageEstimate) {
        estimate.is_sent.set(true);
        self.update_row(&estimate.model, |row| row.request_count += 1);
        if self.is_checkpoint_scheduled.replace(true) {
            return;
        }
        let (daily_usage, core) = (self.clone(), core.clone());
        core.host.clone().spawn(async move {
            core.host.runtime.sleep(CHECKPOINT_DELAY_MS).await;
            daily_usage.is_checkpoint_scheduled.set(false);
            if daily_usage.estimates.borrow().iter().any(|estimate| estimate.is_sent.get()) {
                daily_usage.rows.borrow().iter().for_each(|row| daily_usage.defer_write(&core, row));
                // If this fails, the row is written again when the attempt is charged.
                core.store.write(WriteBatch::default()).await.log_failure(&core.host, "usage.checkpoint");
            }
        });
    }

    /// The row is deferred until the store's next write.
    pub fn charge_attempt(&self, core: &Core, estimate: &UsageEstimate, usage: TokenUsage) {
        estimate.is_sent.set(false);
        self.update_row(&estimate.model, |row| {
            add_usage(row, &estimate.model, usage);
            self.defer_write(core, row);
        });
    }

    fn update_row(&self, model: &Model, update: impl FnOnce(&mut UsageRecord)) {
        let mut rows = self.rows.borrow_mut();
        let index = rows.iter().position(|row| row.model_id == model.id).unwrap_or_else(|| {
            let (owner, model_id) = (self.caller_id.clone(), model.id.clone());
            rows.push(UsageRecord { day: self.day, owner, model_id, ..UsageRecord::default() });
            rows.len() - 1
        });
        update(&mut rows[index]);
    }

    /// The stored row includes the prompt estimate of each attempt in flight.
    fn defer_write(&self, core: &Core, row: &UsageRecord) {
        let mut stored_row = row.clone();
        for UsageEstimate { model, usage, is_sent } in self.estimates.borrow().iter().map(Rc::as_ref) {
            if is_sent.get() && model.id == row.model_id {
                add_usage(&mut stored_row, model, TokenUsage { output_tokens: 0, ..*usage });
            }
        }
        let mut batch = WriteBatch::default();
        batch.put(USAGE_RECORDS, &[&to_sortable_key_part(row.day), &row.owner, &row.model_id], &stored_row);
        core.store.defer_writes(batch);
    }
}

fn add_usage(row: &mut UsageRecord, model: &Model, usage: TokenUsage) {
    row.usage += usage;
    let Some(price) = model.get_price(usage.input_tokens) else { return };
    let (cache_read_tokens, cache_write_tokens) = (usage.cache_read_input_tokens, usage.cache_creation_input_tokens);
    let uncached_tokens = usage.input_tokens.saturating_sub(cache_read_tokens).saturating_sub(cache_write_tokens);
    let microdollars = uncached_tokens as f64 * price.input
        + cache_read_tokens as f64 * price.cache_read.unwrap_or(price.input)
        + cache_write_tokens as f64 * price.cache_write.unwrap_or(price.input)
        + usage.output_tokens as f64 * price.output;
    row.cost_usd += microdollars / 1e6;
}
