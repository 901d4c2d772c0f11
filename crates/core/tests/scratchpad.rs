//! Addenda, their rollback, and the incremental update of a device's copy.

use adit_core::{AlgorithmError, ENTRY_BYTES, Scratchpad, ScratchpadLoader};

fn generate_addendum(seed: u64, entries: usize) -> Vec<u8> {
    Scratchpad::generate(seed, entries).unwrap().read().bytes().to_vec()
}

#[test]
fn undoing_restores_every_byte() {
    let scratchpad = Scratchpad::generate(1, 7).unwrap();
    let before = scratchpad.read().bytes().to_vec();
    for entries in [20, 1] {
        scratchpad.apply(&generate_addendum(2, entries)).unwrap();
    }
    assert_ne!(scratchpad.read().bytes()[..before.len()], before);
    for entries in [1, 20] {
        scratchpad.undo(entries * ENTRY_BYTES).unwrap();
    }
    assert_eq!(scratchpad.read().bytes(), before);
}

#[test]
fn changed_ranges_update_an_old_copy() {
    let scratchpad = Scratchpad::generate(1, 1000).unwrap();
    let (mut copy, base) = (scratchpad.read().bytes().to_vec(), scratchpad.read().version());
    scratchpad.apply(&generate_addendum(2, 5)).unwrap();
    scratchpad.undo(5 * ENTRY_BYTES).unwrap();
    scratchpad.apply(&generate_addendum(3, 2)).unwrap();

    let contents = scratchpad.read();
    let changes = contents.changes_since(base).unwrap();
    assert!(changes.iter().map(|range| range.len()).sum::<usize>() < 20 * ENTRY_BYTES);
    copy.resize(contents.bytes().len(), 0);
    for range in changes {
        copy[range.clone()].copy_from_slice(&contents.bytes()[range]);
    }
    assert_eq!(copy, contents.bytes());
    assert_eq!(contents.changes_since(contents.version()), Some(vec![]));
    assert_eq!(Scratchpad::generate(1, 1).unwrap().read().changes_since(base), None);
}

#[test]
fn snapshot_is_outdated_after_a_change() {
    let scratchpad = Scratchpad::generate(1, 4).unwrap();
    let snapshot = scratchpad.snapshot();
    assert_eq!(scratchpad.apply(&[0; 33]), Err(AlgorithmError::PartialEntry(33)));
    assert!(scratchpad.undo(4 * ENTRY_BYTES).is_err());
    assert!(snapshot.read().is_ok());
    scratchpad.apply(&generate_addendum(2, 1)).unwrap();
    assert_eq!(snapshot.read().err(), Some(AlgorithmError::Outdated));
}

#[test]
fn only_whole_entries_load() {
    for bytes in [0, 31] {
        let mut loader = ScratchpadLoader::new().unwrap();
        loader.extend(&vec![0; bytes]).unwrap();
        assert_eq!(loader.finish().err(), Some(AlgorithmError::PartialEntry(bytes)));
    }
}
