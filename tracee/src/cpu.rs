//! The processor's features, which a replay needs as far as the recorded program may have used them.

macro_rules! features {
    ($($name:tt)*) => { [$(($name, std::arch::is_x86_feature_detected!($name))),*] };
}

pub fn cpu_features() -> Vec<String> {
    let known = features!(
        "sse3" "ssse3" "sse4.1" "sse4.2" "sse4a" "popcnt" "lzcnt" "movbe" "adx" "bmi1" "bmi2" "aes" "pclmulqdq" "sha"
        "gfni" "vaes" "vpclmulqdq" "xsave" "f16c" "fma" "avx" "avx2" "avxvnni" "avx512f" "avx512bw" "avx512cd"
        "avx512dq" "avx512vl" "avx512ifma" "avx512vbmi" "avx512vbmi2" "avx512vnni" "avx512bitalg" "avx512vpopcntdq"
        "avx512bf16" "avx512fp16"
    );
    known.into_iter().filter(|&(_, is_present)| is_present).map(|(name, _)| name.into()).collect()
}
