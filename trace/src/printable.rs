//! Keeps a stranger's bytes from controlling the terminal.

/// The bytes as one line of text, with control characters, invisible characters and invalid UTF-8 escaped.
pub fn printable(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                ' '..='~' => text.push(character),
                '\0'..='\x7f' => text.extend((character as u8).escape_ascii().map(char::from)),
                _ => text.extend(character.escape_debug()),
            }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

#[test]
fn escapes_only_what_a_terminal_would_act_on() {
    assert_eq!(printable("it's \"größer\"".as_bytes()), "it's \"größer\"");
    assert_eq!(printable(b"\x1b[2J\n\x7f\xff"), r"\x1b[2J\n\x7f\xff");
    assert_eq!(printable("\u{9b}\u{202e}".as_bytes()), r"\u{9b}\u{202e}");
}
