//! A ring buffer that rotates in constant time.

use std::ops::{Index, IndexMut};

use lanes::{State, lane};

/// An array that rotates by changing the index of its first element.
#[derive(Clone, Copy)]
pub struct RingBuffer<T, const N: usize> {
    elements: [T; N],
    first_index: usize,
}

#[lane]
impl<T, const N: usize> RingBuffer<T, N> {
    /// Creates a ring that starts at `elements[0]`.
    pub fn new(elements: [T; N]) -> Self {
        Self { elements, first_index: 0 }
    }

    /// Moves the element at index `i` to index `(i + distance) % N`.
    pub fn rotate(&mut self, distance: usize) {
        self.first_index = self.get_storage_index(N - distance);
    }

    fn get_storage_index(&self, index: usize) -> usize {
        let unwrapped_index = self.first_index + index;
        unwrapped_index.min(unwrapped_index.wrapping_sub(N))
    }
}

#[lane]
impl<T, const N: usize> Index<usize> for RingBuffer<T, N> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.elements[self.get_storage_index(index)]
    }
}

#[lane]
impl<T, const N: usize> IndexMut<usize> for RingBuffer<T, N> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.elements[self.get_storage_index(index)]
    }
}

/// The IR builder visits the elements in rotated order, so a kernel's loop does move them.
impl<T: State, const N: usize> State for RingBuffer<T, N> {
    fn for_each_node(&mut self, visit: &mut dyn FnMut(&mut u32)) {
        (0..N).for_each(|index| self[index].for_each_node(visit));
    }
}
