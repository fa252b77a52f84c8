//! Rewrites the kernel's vdso so that its functions make system calls, which a recording sees.

use crate::{Site, Survey};
use iced_x86::{Code, Encoder, Instruction, Register};
use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_DYNSYM};
use object::read::elf::{FileHeader, Sym};

const ENOSYS: i32 = 38;

pub struct Vdso {
    pub image: Vec<u8>,
    pub survey: Survey,
    functions: Vec<(String, u64)>,
}

impl Vdso {
    /// `call_named` gives the number of the call that takes a function's place. Without one it reports ENOSYS.
    pub fn rewrite(original: &[u8], call_named: impl Fn(&str) -> Option<u32>) -> Option<Self> {
        let header = FileHeader64::<LE>::parse(original).ok()?;
        let symbols = header.sections(LE, original).ok()?.symbols(LE, original, SHT_DYNSYM).ok()?;
        let mut vdso = Self { image: original.to_vec(), survey: Survey::default(), functions: Vec::new() };
        for symbol in symbols.iter() {
            let name = str::from_utf8(symbols.symbol_name(LE, symbol).ok()?).ok()?;
            if let Some(name) = name.strip_prefix("__vdso_") {
                vdso.replace(symbol.st_value(LE), call_named(name))?;
                vdso.functions.push((name.into(), symbol.st_value(LE)));
            }
        }
        vdso.survey.sites.sort_unstable_by_key(|site| site.offset);
        Some(vdso)
    }

    pub fn offset_of(&self, function: &str) -> Option<u64> {
        self.functions.iter().find(|(name, _)| name == function).map(|&(_, offset)| offset)
    }

    fn replace(&mut self, offset: u64, call: Option<u32>) -> Option<()> {
        let mut code = match call {
            Some(number) => {
                let lead = encode(Instruction::with2(Code::Mov_r32_imm32, Register::EAX, number).ok()?)?;
                let code = [&lead[..], &encode(Instruction::with(Code::Syscall))?].concat();
                let (offset, lead) = (offset + lead.len() as u64, lead.len() as u8);
                self.survey.sites.push(Site { offset, is_syscall: true, lead, code: code.clone() });
                code
            }
            None => encode(Instruction::with2(Code::Mov_rm64_imm32, Register::RAX, -ENOSYS).ok()?)?,
        };
        code.extend(encode(Instruction::with(Code::Retnq))?);
        self.image.get_mut(offset as usize..)?.get_mut(..code.len())?.copy_from_slice(&code);
        Some(())
    }
}

fn encode(instruction: Instruction) -> Option<Vec<u8>> {
    let mut encoder = Encoder::new(64);
    encoder.encode(&instruction, 0).ok()?;
    Some(encoder.take_buffer())
}
