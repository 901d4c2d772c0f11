//! The scratchpad cache file, whose format `docs/pools.md` describes.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use adit_core::{AlgorithmError, ScratchpadLoader, Snapshot};
use sha2::{Digest, Sha256};

use super::chain::{BlockRef, Chain, MAX_UNDO, Source, Undo};

const MAGIC: [u8; 8] = *b"ADITSPAD";
const VERSION: u64 = 1;
/// A pool keeps only recent addenda, and may not report that it lacks those for an older file.
const MAX_AGE_DAYS: u64 = 3;
const CHUNK_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum FileError {
    #[error("it is cut short")]
    Truncated,
    #[error("it is damaged")]
    Corrupt,
    #[error("it is not a scratchpad in this version's format")]
    UnknownFormat,
    #[error("it is more than {MAX_AGE_DAYS} days old")]
    Expired,
    #[error("another process holds its write lock")]
    Locked,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Algorithm(#[from] AlgorithmError),
}

/// A file, and the checksum of the bytes read from or written to it.
struct ChecksummedFile {
    file: File,
    checksum: Sha256,
}

impl ChecksummedFile {
    fn write_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.checksum.update(bytes);
        self.file.write_all(bytes)
    }

    fn write_block(&mut self, block: BlockRef, bytes: usize) -> io::Result<()> {
        self.write_bytes(&block.id)?;
        self.write_bytes([block.height, bytes as u64].map(u64::to_le_bytes).as_flattened())
    }

    fn read_bytes(&mut self, bytes: &mut [u8]) -> Result<(), FileError> {
        self.file.read_exact(bytes).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => FileError::Truncated,
            _ => error.into(),
        })?;
        self.checksum.update(bytes);
        Ok(())
    }

    fn read_array<const N: usize>(&mut self) -> Result<[u8; N], FileError> {
        let mut bytes = [0; N];
        self.read_bytes(&mut bytes).map(|()| bytes)
    }

    fn read_number(&mut self, max: usize) -> Result<usize, FileError> {
        let number = usize::try_from(u64::from_le_bytes(self.read_array()?)).ok();
        number.filter(|&number| number <= max).ok_or(FileError::Corrupt)
    }

    fn read_block(&mut self) -> Result<(BlockRef, usize), FileError> {
        let block =
            BlockRef { id: self.read_array()?, height: self.read_number(usize::MAX / 2)? as u64 };
        Ok((block, self.read_number(adit_core::MAX_SCRATCHPAD_BYTES)?))
    }
}

/// Opens a file of this format that has not expired, positioned at its tip.
fn open_file(path: &Path) -> Result<ChecksummedFile, FileError> {
    let mut input = ChecksummedFile { file: File::open(path)?, checksum: Sha256::new() };
    if (input.read_array()?, u64::from_le_bytes(input.read_array()?)) != (MAGIC, VERSION) {
        return Err(FileError::UnknownFormat);
    }
    let age = SystemTime::now().duration_since(input.file.metadata()?.modified()?);
    if age.is_ok_and(|age| age > Duration::from_hours(24 * MAX_AGE_DAYS)) {
        return Err(FileError::Expired);
    }
    Ok(input)
}

/// Reads the file's newest block, without verifying the checksum.
pub(super) fn read_tip(path: &Path) -> Result<BlockRef, FileError> {
    Ok(open_file(path)?.read_block()?.0)
}

pub(super) fn read_chain(path: &Path) -> Result<Chain, FileError> {
    let mut input = open_file(path)?;
    let (tip, length) = input.read_block()?;
    let history = (0..input.read_number(MAX_UNDO)?)
        .map(|_| input.read_block().map(|(parent, bytes)| Undo { parent, bytes }))
        .collect::<Result<_, _>>()?;
    let mut loader = ScratchpadLoader::new()?;
    let mut buffer = vec![0; CHUNK_BYTES];
    for offset in (0..length).step_by(CHUNK_BYTES) {
        let chunk = &mut buffer[..CHUNK_BYTES.min(length - offset)];
        input.read_bytes(chunk)?;
        loader.extend(chunk)?;
    }
    let checksum: [u8; 32] = input.checksum.clone().finalize().into();
    if input.read_array()? != checksum {
        return Err(FileError::Corrupt);
    }
    Ok(Chain { scratchpad: loader.finish()?, tip, history, source: Source::UnverifiedFile })
}

/// Replaces the file with `chain`, whose scratchpad is `snapshot`, unless that changes meanwhile.
pub(super) fn write_chain(
    path: &Path,
    chain: &Chain,
    snapshot: &Snapshot,
) -> Result<(), FileError> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // A fixed name prevents killed runs from accumulating large files.
    let temporary_path = path.with_added_extension("part");
    let file = File::options().write(true).create(true).truncate(false).open(&temporary_path)?;
    file.try_lock().map_err(|_| FileError::Locked)?;
    file.set_len(0)?;
    let mut output = ChecksummedFile { file, checksum: Sha256::new() };
    let written = write_contents(&mut output, chain, snapshot)
        .and_then(|()| Ok(fs::rename(&temporary_path, path)?));
    if written.is_err() {
        let _reused_next_time = fs::remove_file(&temporary_path);
    }
    written
}

fn write_contents(
    output: &mut ChecksummedFile,
    chain: &Chain,
    snapshot: &Snapshot,
) -> Result<(), FileError> {
    let length = snapshot.read()?.bytes().len();
    output.write_bytes([MAGIC, VERSION.to_le_bytes()].as_flattened())?;
    output.write_block(chain.tip, length)?;
    output.write_bytes(&(chain.history.len() as u64).to_le_bytes())?;
    chain.history.iter().try_for_each(|undo| output.write_block(undo.parent, undo.bytes))?;
    for offset in (0..length).step_by(CHUNK_BYTES) {
        // Copies the chunk, so that the lock is not held during disk I/O.
        let chunk = snapshot.read()?.bytes()[offset..length.min(offset + CHUNK_BYTES)].to_vec();
        output.write_bytes(&chunk)?;
    }
    output.write_bytes(&output.checksum.clone().finalize())?;
    Ok(output.file.sync_all()?)
}
