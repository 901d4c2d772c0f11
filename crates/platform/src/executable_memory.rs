//! Memory for generated x86-64 code. No mapping of it is ever both writable and executable.

use std::io;

use memmap2::{Mmap, MmapMut};

/// A buffer for one piece of JIT code, which can be replaced.
pub struct ExecutableMemory {
    capacity: usize,
    mappings: Mappings,
}

enum Mappings {
    /// The same pages at two addresses, so that new code costs no system call.
    #[cfg(target_os = "linux")]
    Dual { writable: MmapMut, executable: Mmap },
    /// One mapping, which is writable only while it is written. `None` before the first write.
    Single(Option<Mmap>),
}

impl ExecutableMemory {
    /// Allocates `capacity` bytes. Fails if the system forbids generated code.
    pub fn new(capacity: usize) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Ok(mappings) = Mappings::create_dual(capacity) {
            return Ok(Self { capacity, mappings });
        }
        Self::with_single_mapping(capacity)
    }

    fn with_single_mapping(capacity: usize) -> io::Result<Self> {
        let mut memory = Self { capacity, mappings: Mappings::Single(None) };
        memory.write(&[])?;
        Ok(memory)
    }

    /// Replaces the code, and returns the address of its first byte, which starts a page.
    /// The address is valid until the next write or the drop. A thread that has run earlier code
    /// from this memory must be the one that writes, since only the writer is serialized.
    pub fn write(&mut self, code: &[u8]) -> io::Result<*const u8> {
        if code.len() > self.capacity {
            let (length, capacity) = (code.len(), self.capacity);
            let message = format!("{length} bytes of code exceed the capacity of {capacity}");
            return Err(io::Error::other(message));
        }
        match &mut self.mappings {
            #[cfg(target_os = "linux")]
            Mappings::Dual { writable, executable } => {
                writable[..code.len()].copy_from_slice(code);
                serialize_instruction_stream();
                Ok(executable.as_ptr())
            }
            Mappings::Single(mapping) => {
                let mut writable = match mapping.take() {
                    Some(executable) => executable.make_mut()?,
                    None => MmapMut::map_anon(self.capacity)?,
                };
                writable[..code.len()].copy_from_slice(code);
                Ok(mapping.insert(writable.make_exec()?).as_ptr())
            }
        }
    }
}

#[cfg(target_os = "linux")]
impl Mappings {
    #[allow(unsafe_code)]
    fn create_dual(capacity: usize) -> io::Result<Self> {
        use memmap2::MmapOptions;
        use rustix::fs::{MemfdFlags, memfd_create};

        let file = std::fs::File::from(memfd_create("adit-code", MemfdFlags::CLOEXEC)?);
        file.set_len(capacity as u64)?;
        // SAFETY: the file has no name and is closed here, so only `writable` can change it, and
        // nothing but the address of `executable` is ever used.
        let (writable, executable) =
            unsafe { (MmapOptions::new().map_mut(&file)?, MmapOptions::new().map_exec(&file)?) };
        Ok(Self::Dual { writable, executable })
    }
}

/// Discards every instruction that this CPU has fetched or decoded.
///
/// Intel requires a serializing instruction between a store to code and its execution if the two
/// use different linear addresses (SDM volume 3, "Self-Modifying Code"). A memory fence is not
/// one. `iretq` is, on every x86-64 CPU, and unlike `cpuid` it causes no VM exit.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn serialize_instruction_stream() {
    // SAFETY: the interrupt frame holds the current SS, RSP, RFLAGS and CS and the address of the
    // next instruction, so `iretq` pops it and continues with every register but `scratch` intact.
    unsafe {
        std::arch::asm!(
            "mov {scratch:e}, ss",
            "push {scratch}",
            "lea {scratch}, [rsp + 8]",
            "push {scratch}",
            "pushfq",
            "mov {scratch:e}, cs",
            "push {scratch}",
            "lea {scratch}, [rip + 2f]",
            "push {scratch}",
            "iretq",
            "2:",
            scratch = out(reg) _,
        );
    }
}

#[cfg(test)]
#[allow(unsafe_code)]
mod tests {
    use super::*;

    fn create_both_kinds() -> [ExecutableMemory; 2] {
        [ExecutableMemory::new(6).unwrap(), ExecutableMemory::with_single_mapping(6).unwrap()]
    }

    #[test]
    fn last_written_code_runs() {
        for mut memory in create_both_kinds() {
            for number in 0..=255 {
                // mov eax, number; ret
                let entry = memory.write(&[0xb8, number, 0, 0, 0, 0xc3]).unwrap();
                // SAFETY: that is a whole function of this type.
                let function: extern "C" fn() -> u32 = unsafe { std::mem::transmute(entry) };
                assert_eq!(function(), u32::from(number));
            }
            assert!(memory.write(&[0xc3; 7]).is_err());
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn no_mapping_is_writable_and_executable() {
        for mut memory in create_both_kinds() {
            memory.write(&[0xc3]).unwrap();
            let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
            assert!(maps.contains(" r-x") && !maps.contains(" rwx"), "{maps}");
        }
    }
}
