//! Group commit: the readings of many requests go to the sensor log together, so that no request holds a thread
//! while it waits.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use adaparl_runtime::SensorLog;
use adaparl_schemas::SensorEvent;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

/// An append waits for the broker, so several are under way at once.
const THREADS: usize = 8;
/// A group is full with so many events. All threads' groups together must fit the producer's queue.
const GROUP_EVENTS: usize = 4000;

struct Waiting {
    events: Vec<SensorEvent>,
    is_stored: oneshot::Sender<bool>,
    /// They stay taken for as long as the log has the readings, even once the sender is answered.
    _permits: [OwnedSemaphorePermit; 2],
}

/// Its threads end when it is dropped.
pub(super) struct Appender(Sender<Waiting>);

impl Appender {
    pub fn start(log: &Arc<dyn SensorLog>) -> Self {
        let (sender, queue) = channel();
        let queue = Arc::new(Mutex::new(queue));
        for _ in 0..THREADS {
            let (queue, log) = (Arc::clone(&queue), Arc::clone(log));
            thread::spawn(move || {
                while let Some((events, group)) = next_group(&queue) {
                    let is_stored = log.append(&events).is_ok();
                    // A sender may have stopped waiting.
                    group.into_iter().for_each(|waiting| _ = waiting.is_stored.send(is_stored));
                }
            });
        }
        Self(sender)
    }

    /// Whether the events are durable. If not, some may be.
    pub async fn append(&self, events: Vec<SensorEvent>, permits: [OwnedSemaphorePermit; 2]) -> bool {
        let (is_stored, answer) = oneshot::channel();
        self.0.send(Waiting { events, is_stored, _permits: permits }).is_ok() && answer.await.unwrap_or(false)
    }
}

/// Waits for a request, and takes all that are waiting with it.
fn next_group(queue: &Mutex<Receiver<Waiting>>) -> Option<(Vec<SensorEvent>, Vec<Waiting>)> {
    let queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
    let (mut events, mut group) = (Vec::new(), Vec::new());
    for mut waiting in [queue.recv().ok()?].into_iter().chain(queue.try_iter()) {
        events.append(&mut waiting.events);
        group.push(waiting);
        if events.len() >= GROUP_EVENTS {
            break;
        }
    }
    Some((events, group))
}
