//! Who comes, and when.

use std::f64::consts::TAU;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use fastrand::Rng;

use super::apps::{self, App};

const HOUR: Duration = Duration::from_secs(3600);
const BUSIEST_HOUR_UTC: f64 = 14.0;
const USERS: f64 = 60.0;
/// In these hours before now, many calls are slow or refused.
const OUTAGE: Range<u32> = 52..56;
/// No session lasts this long, so none ends in the future.
const LONGEST_SESSION: Duration = Duration::from_secs(300);
/// Whose agent has just been stuck in a loop, and so has spent a day's budget.
pub(super) const RUNAWAY_USER: u32 = 17;
const RUNAWAY_SESSIONS: u32 = 12;

/// One session of one user with one app.
pub(super) struct Visit {
    pub(super) app: &'static App,
    pub(super) user: u32,
    pub(super) start: SystemTime,
    pub(super) is_in_outage: bool,
    /// Its prompts' size, as a multiple of the usual.
    pub(super) bulk: f64,
}

pub(super) fn week_until(now: SystemTime, rng: &mut Rng) -> Vec<Visit> {
    let (end, mut visits) = (now - LONGEST_SESSION, Vec::new());
    for hours_ago in 1..7 * 24 {
        let hour = end - HOUR * hours_ago;
        for app in apps::ALL {
            // Adding a random fraction rounds up as often as the mean needs.
            for _ in 0..(app.peak_sessions * busyness(hour) + rng.f64()) as u32 {
                // A few users make most of the calls.
                let user = 1 + (USERS * rng.f64().powi(2)) as u32;
                let start = hour + HOUR.mul_f64(rng.f64());
                visits.push(Visit { app, user, start, is_in_outage: OUTAGE.contains(&hours_ago), bulk: 1.0 });
            }
        }
    }
    visits.extend((0..RUNAWAY_SESSIONS).map(|number| Visit {
        app: &apps::ORDERS,
        user: RUNAWAY_USER,
        start: end - Duration::from_secs(20) * number,
        is_in_outage: false,
        bulk: 8.0,
    }));
    visits.sort_by_key(|visit| visit.start);
    visits
}

/// Up to 1, which is a weekday's afternoon.
fn busyness(time: SystemTime) -> f64 {
    let hours = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().div_duration_f64(HOUR);
    let daylight = (1.0 + (TAU * (hours - BUSIEST_HOUR_UTC) / 24.0).cos()) / 2.0;
    // 1970 began on a Thursday.
    let is_weekend = matches!((hours / 24.0) as u64 % 7, 2 | 3);
    (0.15 + 0.85 * daylight.powi(2)) * if is_weekend { 0.7 } else { 1.0 }
}
