//! Enables the PTX instructions that only the target `sm_90a` has, such as `wgmma`.
//!
//! NVIDIA's OpenCL compiler always targets plain `sm_90`, but its program binaries are PTX text. A
//! kernel therefore writes such instructions as comments, which are enabled in the binary.

/// The comment prefix of an instruction that needs `sm_90a`.
const MARKER: &str = "//sm_90a ";

/// Whether a program that is built from `source` must be rebuilt with [`retarget_binary`].
pub(super) fn needs_retargeting(source: &str) -> bool {
    source.contains(MARKER)
}

/// Returns the PTX in `binary` with the target `sm_90a`, and its marked instructions enabled.
pub(super) fn retarget_binary(binary: &[u8]) -> Vec<u8> {
    let ptx = String::from_utf8_lossy(binary);
    ptx.replacen(".target sm_90,", ".target sm_90a,", 1).replace(MARKER, "").into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retargeting_changes_only_the_target_and_the_marked_lines() {
        let ptx = ".target sm_90, texmode_independent\n// note\n\t//sm_90a wgmma.fence;\n\0";
        assert!(needs_retargeting(ptx) && !needs_retargeting("// note"));
        let expected = ".target sm_90a, texmode_independent\n// note\n\twgmma.fence;\n\0";
        assert_eq!(retarget_binary(ptx.as_bytes()), expected.as_bytes());
    }
}
