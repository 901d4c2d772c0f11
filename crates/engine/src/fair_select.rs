//! Waits for the first of several futures, in round-robin order.

use std::future::poll_fn;
use std::task::Poll;

/// Returns the index and output of the first of `futures` that is ready, and stores the index in
/// `last_index`. Polling starts after `last_index`, so a source that is always ready starves no
/// other. Cancel-safe if the futures are.
pub(crate) async fn select_fairly<F: Future>(
    futures: impl Iterator<Item = (usize, F)>,
    last_index: &mut usize,
) -> (usize, F::Output) {
    let mut futures: Vec<_> = futures.map(|(index, future)| (index, Box::pin(future))).collect();
    futures.sort_by_key(|&(index, _)| index <= *last_index);
    poll_fn(|context| {
        for (index, future) in &mut futures {
            if let Poll::Ready(output) = future.as_mut().poll(context) {
                *last_index = *index;
                return Poll::Ready((*index, output));
            }
        }
        Poll::Pending
    })
    .await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn ready_futures_are_selected_in_round_robin_order() {
        let mut last_index = 0;
        for expected_index in [1, 2, 0, 1] {
            let futures = (0..3).map(|index| (index, std::future::ready(())));
            assert_eq!(select_fairly(futures, &mut last_index).await.0, expected_index);
        }
    }
}
